"""The body of a desired Secret."""

import pytest

from tazuna_pulumi.core.annotations import OWNER_ANNOTATION, SERIALS_ANNOTATION
from tazuna_pulumi.core.desired import DesiredSecret, Target
from tazuna_pulumi.core.problems import NOWHERE
from tazuna_pulumi.core.tree import Text
from tazuna_pulumi.core.values import UNKNOWN
from tests.support import CANARY, assert_no_canary

BARE = Target(Text.of("ns"), Text.of("app"), "Opaque", {}, {}, NOWHERE)
NOTED = BARE._replace(
    type="x/y", labels={Text.of("team"): Text.of("a")}, annotations={Text.of("note"): Text.of("")}
)


def test_a_body_has_no_empty_metadata():
    assert DesiredSecret(BARE, {"A": "MQ=="}).body() == {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"namespace": "ns", "name": "app"},
        "type": "Opaque",
        "data": {"A": "MQ=="},
    }


@pytest.mark.parametrize(
    ("owner", "serials", "marks"),
    [
        (None, {}, {}),
        ("us", {}, {OWNER_ANNOTATION: "us"}),
        (None, {"r/b": 2, "r/a": 1}, {SERIALS_ANNOTATION: '{"r/a": 1, "r/b": 2}'}),
        (None, {"r/uncounted": 0}, {}),
        (UNKNOWN, UNKNOWN, {OWNER_ANNOTATION: UNKNOWN, SERIALS_ANNOTATION: UNKNOWN}),
    ],
)
def test_our_marks_join_the_annotations_of_the_files(owner, serials, marks):
    body = DesiredSecret(NOTED, {}, serials=serials).body(owner)
    assert body["metadata"]["annotations"] == {"note": "", **marks}


def test_a_target_as_deployed_gives_the_deployed_body_again():
    deployed = DesiredSecret(NOTED, {"A": "MQ=="}, serials={"r/a": 1}).body("us")
    assert DesiredSecret(BARE.as_deployed(deployed), deployed["data"]).body("us") == deployed


def test_printing_a_desired_secret_shows_no_value():
    assert_no_canary(repr(DesiredSecret(BARE, {"A": CANARY})))
