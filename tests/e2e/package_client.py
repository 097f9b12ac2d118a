"""A client of `tazuna:index:Secrets` that programs can use in place of the class.

It does what a generated SDK and a few lines of the user's program do. It shares no code with the
component, which runs in the plugin.
"""

import json
import re
import signal

import pulumi

from tazuna_pulumi import __version__

OUTPUTS = ("values", "names", "revisions", "secrets")

# A Python program prints a traceback when any remote component fails, and when a newer engine
# then interrupts it. Without those two, a traceback in the output can only be the plugin's.
signal.signal(signal.SIGINT, signal.SIG_DFL)
pulumi.runtime.settings.grpc_error_to_exception = lambda error: pulumi.RunError(error.details())


def _list(text):
    return json.loads(text) if text.startswith("[") else text.split(",")


SETTINGS = {
    **dict.fromkeys(("path", "environment", "clusterId", "moveToCluster"), str),
    **dict.fromkeys(("tags", "only", "allowRemoval", "handOver"), _list),
    **dict.fromkeys(("vars", "inputs", "exportValues"), json.loads),
    **dict.fromkeys(("adopt", "fetchInPreview", "guardDeletes", "restart"), json.loads),
}


def camel_case(name):
    return re.sub("_(.)", lambda found: found[1].upper(), name)


class TazunaSecrets(pulumi.ComponentResource):
    exported_values = True

    def __init__(self, name, opts=None, **arguments):
        inputs = {camel_case(key): value for key, value in arguments.items()}
        opts = pulumi.ResourceOptions.merge(opts, pulumi.ResourceOptions(version=__version__))
        properties = inputs | dict.fromkeys(OUTPUTS)
        super().__init__("tazuna:index:Secrets", name, properties, opts, remote=True)

    @classmethod
    def from_config(cls, name):
        config = pulumi.Config()
        texts = {key: config.get(key) for key in SETTINGS}
        settings = {key: SETTINGS[key](text) for key, text in texts.items() if text is not None}
        if "inputs" in settings:
            settings["inputs"] = pulumi.Output.secret(settings["inputs"])
        exported_values = settings.pop("exportValues", True)
        opts = pulumi.ResourceOptions(retain_on_delete=config.get_bool("retainOnDelete"))
        component = cls(name, opts, **settings)
        component.exported_values = exported_values
        return component

    def export(self, *, values=None, prefix=""):
        chosen = self.exported_values if values is None else values
        pulumi.export(f"{prefix}secrets", self.secrets)
        if chosen is True:
            pulumi.export(f"{prefix}values", self.values)
        elif chosen is not False:
            some = self.values.apply(lambda every: {name: every[name] for name in chosen})
            pulumi.export(f"{prefix}values", some)
