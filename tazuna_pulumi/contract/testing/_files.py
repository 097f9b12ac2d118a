"""The set-up that all sources in one file share."""

import os
from typing import Any

import pytest

from ._suite import Conformance
from ._trial import CANARY


class FileConformance(Conformance):
    """For a source that is one file, read through `Run`. Only `store` is left to write."""

    path: str
    """The file, from `folder`."""

    @pytest.fixture(autouse=True)
    def _watch_files(self, monkeypatch: pytest.MonkeyPatch) -> None:
        self._opened: list[object] = []
        real = os.open

        def watched(path: str, *arguments: Any, **options: Any) -> int:
            self._opened.append(path)
            return real(path, *arguments, **options)

        monkeypatch.setattr(os, "open", watched)

    def lose_item(self) -> None:
        (self.folder / self.path).unlink()

    def break_down(self) -> None:
        (self.folder / self.path).write_text(f'{{"A": "{CANARY}\n{CANARY}\n')

    def stall(self) -> None:
        """A named pipe that nothing writes to."""
        (self.folder / self.path).unlink()
        os.mkfifo(self.folder / self.path)

    def reads(self) -> int:
        return self._opened.count(str(self.folder / self.path))
