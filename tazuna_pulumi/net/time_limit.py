"""How long one call may take."""

import math
import os

from ..core.problems import NOWHERE, error

_VARIABLE = "TAZUNA_PULUMI_TIMEOUT"
_DEFAULT = "60"
TIMEOUT_HINT = f"{_VARIABLE} sets the limit in seconds"


def time_limit() -> float:
    """In seconds. Raises ProblemError."""
    try:
        seconds = float(os.environ.get(_VARIABLE) or _DEFAULT)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= 86400:
        raise error(NOWHERE, f"{_VARIABLE} must be a number of seconds, at most a day")
    return seconds
