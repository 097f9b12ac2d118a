"""What a provider implements, is asked and may answer (docs/guides/write-a-provider.md).

Its public names are those that `__all__` lists, here and in each module of this package whose name
has no leading underscore.
"""

from ..core.problems import quote
from ..core.tree import Text
from ..core.values import UNKNOWN, Unknown, Value
from ..core.versions import Version
from ..files.text.models import Model
from ..net.failure import Cause, Failure
from ._answers import Answer, Caution, Field, Fields, Later, Request, VersionGone, text_value
from ._provider import Provider, Run, Starter

__all__ = [
    "UNKNOWN",
    "Answer",
    "Cause",
    "Caution",
    "Failure",
    "Field",
    "Fields",
    "Later",
    "Model",
    "Provider",
    "Request",
    "Run",
    "Starter",
    "Text",
    "Unknown",
    "Value",
    "Version",
    "VersionGone",
    "quote",
    "text_value",
]
