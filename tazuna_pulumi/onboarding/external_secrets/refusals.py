"""Ways to say that a part of an ExternalSecret cannot be converted exactly."""

from ...core.problems import error, quote
from ...core.tree import Text
from ...files.text.models import Model
from .resources import PLACEHOLDER, RENDER


def refuse_fields(model: Model, **reasons: str) -> None:
    """Refuse each of these fields that is set. Its reason follows its name in the message."""
    for name, reason in reasons.items():
        if found := getattr(model, name):
            alias = type(model).model_fields[name].alias or name
            raise error(getattr(found, "at", model.at), f"{quote(alias)} {reason}")


def require_usual(text: Text, name: str, *usual: str) -> None:
    """Refuse a setting that is neither absent nor one of `usual`."""
    if text and text not in usual:
        raise error(text.at, f"{quote(name)} is {quote(text)}, which has no counterpart here")


def require_rendered(*texts: Text) -> None:
    for text in texts:
        if PLACEHOLDER.search(text):
            raise error(text.at, "this has a placeholder that another tool fills in", RENDER)
