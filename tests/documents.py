"""Strategies for property tests. Each valid document comes as its text and what it means."""

import json
import string

import yaml
from hypothesis import strategies as st

from tests.support import CANARY

CHARACTERS = st.characters(codec="utf-8", exclude_characters="\0")


def soup(*pieces):
    """Text made mostly of a format's own pieces, which finds more than random characters do."""
    piece = st.sampled_from(pieces) | st.sampled_from(pieces) | CHARACTERS
    return st.lists(piece, max_size=25).map("".join)


@st.composite
def damaged(draw, documents, pieces):
    """A document, and its text after one or two slips."""
    text, meaning = draw(documents)
    broken, slips = text, draw(st.randoms(use_true_random=True))
    for _ in range(slips.choice([1, 1, 2])):
        start = slips.randrange(len(broken) + 1)
        # Most slips hit a key, which is always an error. The end of a line often has a value.
        start = slips.choice([start, f"{broken}\n".index("\n", start)])
        piece = slips.choice([slips.choice(pieces), slips.choice(string.printable), ""])
        broken = broken[:start] + piece + broken[start + (slips.choice([0, 1, 4]) or not piece) :]
    return text, meaning, broken


def record(required, **optional):
    return st.fixed_dictionaries(required, optional=optional)


def few(strategy, least=0):
    return st.lists(strategy, min_size=least, max_size=3)


def as_yaml(specs):
    def dump(spec, flow, quotes):
        document = {"spec": spec}
        return yaml.safe_dump(document, default_flow_style=flow, default_style=quotes), document

    return st.builds(dump, specs, st.sampled_from([False, None]), st.sampled_from([None, '"']))


NAMES = st.text(string.ascii_letters + string.digits + "_-", min_size=1, max_size=8)
TEXTS = st.sampled_from(["NO", "0123", "1.10", "null", "a: b #c", "合言葉"]) | st.text(CHARACTERS)
MAPS = st.dictionaries(NAMES, TEXTS, max_size=3)
ITEMS = st.dictionaries(NAMES, record({}, optional=st.booleans(), decode=st.just("base64"))).map(
    lambda items: {key: item | {"mapTo": f"to-{key}"} for key, item in items.items()}
)
SECRET = record({"name": NAMES, "namespace": NAMES}, type=NAMES, labels=MAPS, annotations=MAPS)
GENESIS_SECRETS = as_yaml(
    record(
        {"outputs": few(record({"kubernetesSecret": SECRET})), "static": MAPS},
        provider=NAMES,
        secrets=few(record({"items": ITEMS}, uri=TEXTS, preferLabel=st.booleans())),
    )
)
MANIFEST = record({"name": NAMES, "type": NAMES, "path": TEXTS}, tags=few(NAMES))
GUARD = record({"context_matches": few(TEXTS)}, context_match_mode=st.sampled_from(["or", "and"]))
TAZUNA_FILES = as_yaml(
    record(
        {"manifests": few(MANIFEST, 1)},
        providers=few(record({"name": NAMES, "type": NAMES})),
        environments=st.dictionaries(NAMES, GUARD, max_size=2),
    )
)

# Template text, and what it gives in the environment "prod" when the state holds the canary.
CONDITIONS = st.recursive(
    st.sampled_from(
        [('eq .Environment "prod"', True), ('ne .Environment "prod"', False), ("true", True)]
    ),
    lambda inner: (
        st.builds(lambda a: (f"not ({a[0]})", not a[1]), inner)
        | st.builds(lambda a, b: (f"and ({a[0]}) ({b[0]})", a[1] and b[1]), inner, inner)
        | st.builds(lambda a, b: (f"({b[0]}) | or ({a[0]})", a[1] or b[1]), inner, inner)
    ),
    max_leaves=3,
)


def choice(condition, then, otherwise):
    text = f"{{{{ if {condition[0]} }}}}{then[0]}{{{{ else }}}}{otherwise[0]}{{{{ end }}}}"
    return text, (then if condition[1] else otherwise)[1]


WORDS = st.recursive(
    NAMES.map(lambda name: (name, name))
    | st.sampled_from(
        [
            ("{{ .Environment }}", "prod"),
            (' {{- "quoted" -}} ', "quoted"),
            ("{{/* a comment */}}", ""),
            ('{{ tfstate "infra" "output.a" }}', CANARY),
        ]
    ),
    lambda inner: st.builds(choice, CONDITIONS, inner, inner),
    max_leaves=4,
)


def with_paths(words):
    lines = "".join(f"    - type: genesissecret\n      path: a/{text}.yaml\n" for text, _ in words)
    manifests = [{"path": f"a/{meaning}.yaml"} for _, meaning in words]
    return f"spec:\n  manifests:\n{lines}", {"spec": {"manifests": manifests}}


TEMPLATES = few(WORDS, 1).map(with_paths)


def bracketed(step):
    return f"[{json.dumps(step, ensure_ascii=False)}]"


@st.composite
def addresses(draw):
    names, steps = NAMES.map("n{}".format), st.integers(0, 99) | TEXTS

    def instance():
        return draw(names) + draw(st.just("") | steps.map(bracketed))

    if draw(st.booleans()):
        owner, path = f"output.{draw(names)}", []
    else:
        modules = "".join(f"module.{instance()}." for _ in range(draw(st.integers(0, 2))))
        owner = f"{modules}{draw(st.sampled_from(['', 'data.']))}{draw(names)}.{instance()}"
        path = [draw(names)]
    text = ".".join([owner, *path])
    deeper = draw(few(steps))
    return text + "".join(map(bracketed, deeper)), (owner, (*path, *deeper))


ADDRESSES = addresses()
