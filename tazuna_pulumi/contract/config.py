"""Types for the fields of a provider's block."""

from ..core.tree import EMPTY
from ..files.text.models import Count, Filled, Flag, HttpAddress, OneOf, SecureAddress

__all__ = ["EMPTY", "Count", "Filled", "Flag", "HttpAddress", "OneOf", "SecureAddress"]
