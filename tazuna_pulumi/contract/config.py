"""Types for the fields of a provider's block."""

from ..text.models import Count, Filled, Flag, HttpAddress, OneOf, SecureAddress
from ..text.tree import EMPTY

__all__ = ["EMPTY", "Count", "Filled", "Flag", "HttpAddress", "OneOf", "SecureAddress"]
