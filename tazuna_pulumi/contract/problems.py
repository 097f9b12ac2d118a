"""Problems at a line of their own: in a provider's block, or in the source's file."""

from ..problems import Location, Problem, ProblemError, Report, choices, error, listing
from ..text.variables import not_public

__all__ = [
    "Location",
    "Problem",
    "ProblemError",
    "Report",
    "choices",
    "error",
    "listing",
    "not_public",
]
