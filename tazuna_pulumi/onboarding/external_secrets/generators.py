"""Turns a Password generator into recipes of the `generated` provider."""

import string

from ...core.problems import error, quote
from ...core.tree import Map, field
from ...files.text.yaml_writer import OneLine
from ..drafts import YamlMapping
from .catalogue import Catalogue, Scope
from .models import GeneratorRef, PasswordSpec
from .resources import require_rendered, require_usual, text_at, validated

_TOKEN_KINDS = ("AccessToken", "AuthorizationToken", "SessionToken", "DeployToken", "DynamicSecret")
_SYMBOLS = '~!@#$%^&*()_+`-={}|[]\\:"<>?,./'


def recipes_of(
    reference: GeneratorRef, scope: Scope, catalogue: Catalogue
) -> dict[str, YamlMapping]:
    """Return the recipe for each key that the generator gives. Raises ProblemError."""
    require_rendered(reference.name)
    kind, path = reference.kind, ["spec"]
    if kind == "ClusterGenerator":
        kind = text_at(catalogue.generator(scope, reference).node, "spec", "kind")
        path += ["generator", "passwordspec"]
    if kind.endswith(_TOKEN_KINDS):
        message = f"the generator {quote(kind)} makes a credential that expires"
        raise error(reference.at, message, "leave it with the operator, which keeps renewing it")
    if kind != "Password":
        message = f'its "generatorRef" is of the kind {quote(kind)}, and only "Password" converts'
        raise error(reference.at, message)
    node = catalogue.generator(scope, reference).node
    spec = validated(PasswordSpec, field(node, *path) or Map.of(node.at))
    return dict.fromkeys(spec.secret_keys or ["password"], _recipe(spec))


def _recipe(spec: PasswordSpec) -> YamlMapping:
    """Describe a value of the same length and alphabet. It is used from the first rotation on."""
    require_usual(spec.encoding, "encoding", "raw", "base64", "hex")
    if spec.encoding in ("base64", "hex"):
        return OneLine(bytes=spec.length, encoding=spec.encoding)
    # The operator's default for each is a quarter of the length.
    digits, symbols = (
        count != "0" if count else spec.length >= 4 for count in (spec.digits, spec.symbols)
    )
    characters = string.ascii_lowercase
    if not spec.no_upper:
        characters += string.ascii_uppercase
    if digits:
        characters += string.digits
    if symbols:
        # A "-" that is not last could be taken for a range.
        others = set(spec.symbol_characters or _SYMBOLS).difference(characters)
        characters += "".join(sorted(others, key=lambda each: (each == "-", each)))
    if characters == string.ascii_letters + string.digits:
        return OneLine(length=spec.length)
    return OneLine(length=spec.length, characters=characters)
