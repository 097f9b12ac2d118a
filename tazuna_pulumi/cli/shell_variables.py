"""What shells, loaders and runtimes make of a variable's name."""

import re

from ..core.values import Value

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


def is_shell_name(name: str) -> bool:
    return name.isascii() and name.isidentifier()


def controls_the_command(name: str, value: Value) -> bool:
    """Whether the variable can make a program run other code, or send its traffic elsewhere."""
    if name == "ENV":
        # An interactive shell runs the file of that name, but ENV=production is common.
        return not re.fullmatch(rb"[\w-]*", value.reveal())
    return name.startswith("BASH_FUNC_") or bool(_CONTROLLING.fullmatch(name))
