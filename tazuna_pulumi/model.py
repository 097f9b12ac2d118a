"""What a run is to do, in no file format's terms."""

from typing import NamedTuple

from .problems import Location


class Target(NamedTuple):
    """One Secret, without its data."""

    namespace: str
    name: str
    type: str
    labels: dict[str, str]
    annotations: dict[str, str]
    at: Location

    @property
    def id(self) -> str:
        return f"{self.namespace}/{self.name}"
