import pytest

from tazuna_pulumi.gocompat.json_text import Number


@pytest.mark.parametrize(
    ("written", "decimal", "in_json"),
    [
        ("1.10", "1.1", "1.1"),
        ("-0.0", "-0", "-0"),
        ("1e+06", "1000000", "1000000"),
        ("1e-06", "0.000001", "0.000001"),
        ("1.5e-07", "0.00000015", "1.5e-7"),
        ("1e20", "100000000000000000000", "100000000000000000000"),
        ("1e21", "1000000000000000000000", "1e+21"),
        ("9007199254740993", "9007199254740992", "9007199254740992"),
    ],
)
def test_a_float_has_the_fewest_digits_that_identify_it(written, decimal, in_json):
    assert Number(written).as_go_decimal() == decimal
    assert Number(written).as_go_json() == in_json


def test_a_number_too_large_for_a_float_keeps_its_digits():
    assert Number("1e999").as_go_json() == "1e999"
