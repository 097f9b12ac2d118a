"""Label selectors, as Kubernetes defines them."""

from collections.abc import Mapping
from typing import NamedTuple

from .tree import Text

Labels = Mapping[str, str]


class Requirement(NamedTuple):
    key: Text
    values: tuple[Text, ...]
    """The label must have one of these. Without any, it only has to exist."""
    negated: bool = False

    def holds(self, labels: Labels) -> bool:
        found = self.key in labels and (not self.values or labels[self.key] in self.values)
        return found != self.negated

    def __str__(self) -> str:
        if not self.values:
            return f"!{self.key}" if self.negated else str(self.key)
        if len(self.values) == 1:
            return f"{self.key}{'!=' if self.negated else '='}{self.values[0]}"
        operator = "notin" if self.negated else "in"
        return f"{self.key} {operator} ({','.join(map(str, self.values))})"


class Selector(NamedTuple):
    requirements: tuple[Requirement, ...]

    def matches(self, labels: Labels) -> bool:
        return all(each.holds(labels) for each in self.requirements)

    @property
    def placeholder(self) -> str:
        """Stands for the namespaces until a cluster is asked. No namespace can have this name."""
        return f"<{','.join(map(str, self.requirements)) or '*'}>"
