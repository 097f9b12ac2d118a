"""Types for the fields of a provider's block, and help in comparing and checking them."""

from ..core.tree import EMPTY
from ..files.text.models import (
    Count,
    Filled,
    Flag,
    HttpAddress,
    OneOf,
    SecureAddress,
    VariableName,
    frozen,
    is_secure_address,
)

__all__ = [
    "EMPTY",
    "Count",
    "Filled",
    "Flag",
    "HttpAddress",
    "OneOf",
    "SecureAddress",
    "VariableName",
    "frozen",
    "is_secure_address",
]
