"""The Pulumi package `tazuna`: a plugin that serves the component to programs in any language."""

import sys


def main() -> None:
    """Run the plugin. Pulumi passes the engine's address as the last argument."""
    if len(sys.argv) < 2 or sys.argv[-1].startswith("-"):
        sys.exit("This is a plugin, which Pulumi starts. See docs/guides/other-languages.md.")
    from .server import serve

    serve(sys.argv[-1])
