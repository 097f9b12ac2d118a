"""The conformance suite, for pytest (docs/guides/write-a-provider.md)."""

import pytest

pytest.register_assert_rewrite(
    *(f"{__name__}.{each}" for each in ("_suite", "_trial", "_versions"))
)

from ._suite import Conformance, FileConformance  # noqa: E402
from ._trial import CANARY  # noqa: E402
from ._versions import VersionConformance  # noqa: E402

__all__ = ["CANARY", "Conformance", "FileConformance", "VersionConformance"]
