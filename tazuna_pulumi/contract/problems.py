"""Problems at a line of their own: in a provider's block, or in the source's file."""

from ..core.problems import Location, Problem, ProblemError, Report, choices, error, listing
from ..files.text.variables import not_public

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
