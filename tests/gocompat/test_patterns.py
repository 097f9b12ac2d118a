"""Regular expressions mean what they mean in Go. Each expected text is what Go's regexp gives."""

import pytest

from tazuna_pulumi.core.problems import NOWHERE, ProblemError
from tazuna_pulumi.core.tree import Text
from tazuna_pulumi.gocompat.patterns import compile_pattern, replace_all

AS_IN_GO = [
    (r"^\p{L}+$", "größe", "<größe>"),
    (r"\p{Han}+", "a秘密b", "a<秘密>b"),
    (r"\PL", "é1", "é<1>"),
    (r"(?i)ÄÖ", "äö", "<äö>"),
    (r"(?i)k", "\u212a", "<\u212a>"),
    (r"(?i)ß", "ss", "ss"),
    (r"(?i)[^k]", "K\u212aa", "K\u212a<a>"),
    (r"a{,2}", "aa a{,2}", "aa <a{,2}>"),
    (r"a{02}", "aa a{02}", "aa <a{02}>"),
    (r"\w+", "größe", "<gr>öß<e>"),
    (r"\d\s", "\u0663 1\v1 ", "\u0663 1\v<1 >"),
    (r"\bé", "aé é", "a<é> é"),
    (r"a$", "a\n", "a\n"),
    (r"(?m)a$", "a\n", "<a>\n"),
    (r"a(?i)b|c", "AB aB C", "AB <aB> <C>"),
    (r"(?U)a+", "aa", "<a><a>"),
    (r"[[:alpha:]]+", "aé", "<a>é"),
    (r"[a&&b]+", "a&b", "<a&b>"),
    (r"[]a]", "]", "<]>"),
    (r"\Qa.\E+", "a.. ab", "<a..> ab"),
    (r"\x{e9}\101", "éA", "<éA>"),
    (r"a{e<=1}", "b a{e<=1}", "b <a{e<=1}>"),
    (r"(a*b|c)+(d*)?", "abcd", "<abcd>"),
    (r"a*", "baab", "<>b<aa>b<>"),
]


def compiled(pattern):
    return compile_pattern(Text.of(pattern, NOWHERE))


@pytest.mark.parametrize(("pattern", "text", "marked"), AS_IN_GO)
def test_as_in_go(pattern, text, marked):
    assert replace_all(Text.of(pattern), "<$0>", text) == marked


def test_look_arounds_are_the_one_addition():
    assert replace_all(Text.of(r"(?<!a)b(?!c)"), "_", "ab bc b") == "ab bc _"


@pytest.mark.parametrize(
    ("pattern", "reason"),
    [
        ("a{100000000}", "limit of 1,000 times"),
        ("((a{10}){10}){11}", "limit of 1,000 times"),
        ("(abcdefghijk){1000}", "limit of 10,000 parts"),
        ("a" * 100_000, "limit of 10,000 parts"),
        ("(" * 100_000, "limit of 64"),
        ("(?R)", "no such group"),
        ("(?x) a", "no such group"),
        (r"(a)\1", "an escape that Go does not have"),
        ("(a|)*", "a part that can match nothing"),
        ("(a*b?){1,}", "a part that can match nothing"),
        ("a++", "follows another"),
        (r"\p{Nothing}", "an unknown class"),
        ("[a", 'lacks its "]"'),
    ],
    ids=lambda text: text[:20],
)
def test_what_is_refused(pattern, reason):
    with pytest.raises(ProblemError) as refused:
        compiled(pattern)
    assert reason in str(refused.value)


def test_all_keeps_names_of_any_script(repo):
    repo.write("values/größe", "1")
    repo.write("values/秘密", "2")
    repo.write("values/a1", "3")
    repo.provider("files", "file", path="values")
    entries = [
        {"all": {"match": r"^\p{Han}+$", "rename": [{"from": ".+", "to": "han"}]}},
        {"all": {"match": "(?i)^GRÖßE$", "rename": [{"from": ".+", "to": "size"}]}},
    ]
    repo.manifest("app", provider="files", secrets=entries)
    assert repo.data() == {"size": b"1", "han": b"2"}
