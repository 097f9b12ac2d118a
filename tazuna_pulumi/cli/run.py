"""`run`: runs a command that has the manifests' keys as variables."""

import errno
import os
import re
import shutil
import signal
import sys
from argparse import Namespace
from collections.abc import Sequence

from ..contract import Run
from ..core.problems import Report, quote
from ..core.values import Value
from ..resolve.resolved import Resolved
from .dotenv import is_shell_name
from .selection import chosen_manifests, fetch_values, selected_plan
from .terminal import show_problems

# The exit codes that shells use.
_CANNOT_RUN, _NOT_FOUND = 126, 127
# Linux's limit for "NAME=value" with its final NUL.
_MAX_BYTES = 128 * 1024
_CONTROLLING = re.compile(
    r"""
    # Shells, and what finds programs and their settings.
      PATH | HOME | SHELL | IFS | CDPATH | FPATH | ZDOTDIR | GLOBIGNORE | PS[0124] | PROMPT_COMMAND
    | BASH_\w+ | BASHOPTS | SHELLOPTS | TMPDIR | XDG_(CONFIG|DATA)_(HOME|DIRS) | KUBECONFIG
    # The dynamic loader and the C library. LaunchDarkly's settings start with LD_ too.
    | LD_(PRELOAD|AUDIT|LIBRARY_PATH|ORIGIN_PATH|DEBUG\w*|PROFILE\w*) | DYLD_\w+
    | GCONV_PATH | GLIBC_TUNABLES | LOCPATH | NLSPATH | HOSTALIASES | OPENSSL_(CONF|MODULES|ENGINES)
    # Runtimes and their package managers.
    | NODE_(OPTIONS|PATH|EXTRA_CA_CERTS|TLS_REJECT_UNAUTHORIZED|REPL_EXTERNAL_MODULE)
    | (?i:npm_config_\w*(shell|options|config|prefix)) | BUN_OPTIONS
    | PYTHON(PATH|HOME|STARTUP|INSPECT|WARNINGS|BREAKPOINT|USERBASE|EXECUTABLE)
    | PERL5?LIB | PERL5(OPT|DB) | RUBY(OPT|LIB) | GEM_(HOME|PATH) | BUNDLE_GEMFILE
    | _?JAVA_(TOOL_)?OPTIONS | JDK_JAVA_OPTIONS | (JAVA|MAVEN|GRADLE)_OPTS | JAVA_HOME | CLASSPATH
    | DOTNET_(STARTUP_HOOKS|ROOT) | (CORECLR|COR)_PROFILER\w* | PHPRC | PHP_INI_SCAN_DIR
    | LUA_(INIT|C?PATH)\w* | GOFLAGS | RUSTC_WRAPPER | MAKEFLAGS | MAKEFILES
    # Programs that others start.
    | GIT_(SSH\w*|CONFIG\w*|EXEC_PATH|ASKPASS|EDITOR|PAGER|EXTERNAL_DIFF|PROXY_COMMAND|TEMPLATE_DIR)
    | (SSH|SUDO)_ASKPASS | EDITOR | VISUAL | PAGER | BROWSER | LESS(OPEN|CLOSE)
    # Where connections go, and whom they trust.
    | (?i:(https?|all)_proxy) | SSL_CERT_(FILE|DIR) | (CURL|REQUESTS)_CA_BUNDLE | SSLKEYLOGFILE
    """,
    re.VERBOSE,
)


def main(arguments: Namespace, report: Report) -> int:
    name = arguments.command[0]
    # Looked up first, so that a key called PATH cannot change it and no source is read in vain.
    program = shutil.which(name) or (name if os.sep in name and os.path.exists(name) else None)
    if program is None:
        print(f"error: the command {quote(name)} is not found", file=sys.stderr)
        return _NOT_FOUND

    run = Run(arguments.file_path)
    plan = chosen_manifests(selected_plan(arguments, run, report), arguments, report)
    variables = _variables(fetch_values(plan, run, report), report)
    report.raise_errors()
    show_problems(report)
    return _exec(program, arguments.command, variables)


def _variables(results: Sequence[Resolved], report: Report) -> dict[str, Value]:
    variables: dict[str, Value] = {}
    owners: dict[str, str] = {}
    for result in results:
        manifest, at = result.definition.name, result.definition.at
        for key, value in result.values.items():
            if not isinstance(value, Value):
                continue
            owners.setdefault(key, manifest)
            if variables.setdefault(key, value).reveal() != value.reveal():
                both = f"{quote(owners[key])} and {quote(manifest)}"
                message = f"{quote(key)} has different values in the manifests {both}"
                report.error(at, message, "choose manifests with --manifest")
            if reason := _why_not_a_variable(key, value):
                hint = "choose other manifests with --manifest, or move the key to one of its own"
                report.error(at, f"{quote(key)} cannot be a variable: {reason}", hint)
            elif key in result.unnamed and _controls_the_command(key, value):
                message = f'"all" brings {quote(key)}, with which the source controls the command'
                report.error(at, message, 'name it under "items", or leave it out with "all.match"')
            elif not is_shell_name(key):
                message = f"{quote(key)} is not the name of a shell variable"
                report.warning(at, message, "the command gets it, but a shell may not pass it on")
    return variables


def _why_not_a_variable(key: str, value: Value) -> str:
    if not key or "=" in key or not key.isprintable():
        return 'its name is empty, or has "=" or a control character'
    if b"\0" in value.reveal():
        return "its value has a NUL byte"
    if len(key.encode()) + len(value.reveal()) + 2 > _MAX_BYTES:
        return f"it is longer than {_MAX_BYTES >> 10} KiB"
    return ""


def _controls_the_command(name: str, value: Value) -> bool:
    """Tell whether the variable can make a program run other code, or redirect its traffic."""
    if name == "ENV":
        # An interactive shell runs the file of that name, but ENV=production is common.
        return not re.fullmatch(rb"[\w-]*", value.reveal())
    return name.startswith("BASH_FUNC_") or bool(_CONTROLLING.fullmatch(name))


def _exec(program: str, command: Sequence[str], variables: dict[str, Value]) -> int:
    """Replace this process, so that nothing stands between the command and its signals."""
    given = {key.encode(): value.reveal() for key, value in variables.items()}
    sys.stderr.flush()
    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execve(program, list(command), {**os.environb, **given})
    except OSError as failure:
        reason, code = failure.strerror, _CANNOT_RUN
        if failure.errno == errno.E2BIG:
            reason, code = "the variables together pass the system's limit", 1
    print(f"error: cannot run {quote(command[0])}: {reason}", file=sys.stderr)
    return code
