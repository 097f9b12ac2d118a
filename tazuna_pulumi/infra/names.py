"""The names of a component's children, which start with the component's own."""

from typing import NamedTuple

import pulumi


class Names(NamedTuple):
    present: str
    former: tuple[str, ...]
    """The names in those aliases of the component that change nothing but the name."""

    @classmethod
    def of(cls, name: str, opts: pulumi.ResourceOptions) -> "Names":
        former = (
            alias.name
            for alias in opts.aliases or ()
            if isinstance(alias, pulumi.Alias)
            and isinstance(alias.name, str)
            and vars(alias) == vars(pulumi.Alias(name=alias.name))
        )
        return cls(name, tuple(each for each in former if each != name))

    def child(
        self, opts: pulumi.ResourceOptions, below: str = ""
    ) -> tuple[str, pulumi.ResourceOptions]:
        """Return a child's name, and `opts` with its aliases.

        The engine derives those only while the component has its old name in the state. After a
        failed update it has the new one, and the children that were not reached would be deleted.
        """
        end = f"/{below}" if below else ""
        if self.former:
            aliases = [pulumi.Alias(name=name + end) for name in self.former]
            opts = pulumi.ResourceOptions.merge(opts, pulumi.ResourceOptions(aliases=aliases))
        return self.present + end, opts
