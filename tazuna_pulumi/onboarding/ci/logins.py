"""What a job needs to read each type of source, and what the user has to set up for that."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...contract.job_token import JobToken
from ...core.plan import Declaration, Plan
from ...core.problems import Report, listing, quote

_AWS_AUDIENCE = "sts.amazonaws.com"
_AZURE_AUDIENCE = "api://AzureADTokenExchange"
_GITLAB_ITSELF = "$CI_SERVER_URL"
_FROM_GIT = "reads files, and a job has only those in Git. Commit no value: use sops, or a store."
# The types that cannot log in with the job's token by a setting of tazuna.yaml alone.
_ADVICE = {
    "onepassword": (
        "cannot log in with a job's identity. Store OP_SERVICE_ACCOUNT_TOKEN and install\n"
        "`op` in the jobs, or store OP_CONNECT_TOKEN and set `connect`."
    ),
    "gcp": (
        "needs workload identity federation: before `deploy` and `propose`, have\n"
        "GOOGLE_APPLICATION_CREDENTIALS name its file, as google-github-actions/auth does."
    ),
    "sops": "needs `sops` in the jobs, and a cloud key that they may use, or SOPS_AGE_KEY.",
    "env": "reads the job's variables: store them in the environment, and pass them to `deploy`.",
    "command": "needs its command in the jobs, signed in and named in TAZUNA_PULUMI_COMMANDS.",
    "tfstate": "needs the jobs signed in to the state's backend. They have no local state file.",
    "kubernetes": "needs its context in the job's kubeconfig.",
    "envfile": _FROM_GIT,
    "file": _FROM_GIT,
    "generated": "",
    "pulumi": "",
}
_OTHER = "is another package's: add that to requirements.txt, and its sign-in to the jobs."


def starter_block(source: str, system: str, role: str) -> str:
    """Return the provider's block with a login by the job's token, or "" if it has none."""
    token = f", tokenVariable: {source.upper()}_ID_TOKEN" if system == "gitlab" else ""
    identity = "identityId: my-identity"
    return {
        "vault": f"{{auth: {{jwt: {{role: {role}, audience: vault{token}}}}}}}",
        "aws": f'{{role: "arn:aws:iam::111122223333:role/{role}"{token}}}',
        "infisical": f"{{project: my-project, auth: {{oidc: {{{identity}{token}}}}}}}",
    }.get(source, "")


class Identity(NamedTuple):
    """Who a job becomes in a source."""

    description: str
    goes_by_subject: bool
    """Whether the source tells jobs apart by the claim "sub"."""


@dataclass
class Logins:
    """What the sources of all environments need."""

    system: str
    settings: dict[str, None] = field(default_factory=dict)
    """The variables that the user sets for each environment, in order. None is a credential."""
    constants: dict[str, str] = field(default_factory=dict)
    audiences: dict[str, str] = field(default_factory=dict)
    """The audience of each token that GitLab is to issue, by the name of its variable."""
    identities: dict[str, dict[Identity, None]] = field(default_factory=dict)
    """For each stack, what has to trust its jobs."""
    advice: dict[str, None] = field(default_factory=dict)


def logins_for(plans: Mapping[str, Plan], system: str, report: Report) -> Logins:
    """Take the plans by stack. Providers that no manifest uses need nothing."""
    logins = Logins(system)
    users: dict[tuple[str, ...], str] = {}
    for stack, plan in plans.items():
        used = {
            e.provider.name: e.provider for d in plan.definitions for e in d.entries if e.provider
        }
        for provider in used.values():
            need = _Need(logins, provider, stack)
            if provider.type in _WITH_JOB_TOKEN:
                _WITH_JOB_TOKEN[provider.type](need, provider.config)
            else:
                need.advise(_ADVICE.get(provider.type, _OTHER))
            if need.role and (other := users.setdefault(need.role, stack)) != stack:
                message = f"{listing([other, stack])} log in as the same {need.role[0]}"
                hint = "to keep their values apart, put {{ .Environment }} into its name"
                report.warning(provider.config.at, message, hint)
    return logins


class _Need:
    """Adds what one provider needs in one stack."""

    def __init__(self, logins: Logins, provider: Declaration, stack: str) -> None:
        self.logins, self._provider, self._stack = logins, provider, stack
        self.role: tuple[str, ...] = ()
        """Its description, and whatever else tells it from another."""

    def advise(self, text: str) -> None:
        if text:
            self.logins.advice[f"The provider {quote(self._provider.name)} {text}"] = None

    def advise_login(self, role: str, audience: str) -> None:
        """Name the login to add, and prepare the jobs for it: `init` cannot be run again."""
        kind = self._provider.type
        block = starter_block(kind, self.logins.system, "NAME")
        self.advise(
            "does not log in with the job's token. Add this beside its type, with a\n"
            f"{role} for each environment:\n{kind}: {block}"
        )
        if self.logins.system == "gitlab":
            audience = audience or _GITLAB_ITSELF
            self.logins.audiences.setdefault(f"{kind.upper()}_ID_TOKEN", audience)
        self.trust(f"{role} that you name for {self._stack}", audience)

    def setting(self, *names: str) -> None:
        self.logins.settings |= dict.fromkeys(names)

    def trust(self, role: str, audience: str) -> None:
        asked = f"the audience {quote(audience)}" if audience else "GitHub's default audience"
        identity = Identity(f"the {role}, with {asked}", self._provider.type in ("aws", "azure"))
        self.logins.identities.setdefault(self._stack, {})[identity] = None

    def token(self, login: JobToken, role: str, *place: str, audience: str = "") -> None:
        """Have the job's token log in as `role`. `audience` is the source's own default."""
        self.role, audience = (role, *place), str(login.audience) or audience
        if self.logins.system == "gitlab":
            if not (variable := str(login.token_variable)):
                name = f"{self._provider.type.upper()}_ID_TOKEN"
                self.advise(f'needs "tokenVariable: {name}" in its login.')
                variable = name
            audience = audience or _GITLAB_ITSELF
            if self.logins.audiences.setdefault(variable, audience) != audience:
                self.advise(f"shares {variable} with a login of another audience. Rename it.")
        self.trust(role, audience)


def _vault(need: _Need, config: Any) -> None:
    if not config.address:
        need.setting("VAULT_ADDR")
    if jwt := config.auth and config.auth.jwt:
        need.token(
            jwt, f"Vault role {quote(jwt.role)}", config.address, config.namespace, jwt.mount
        )
    else:
        need.advise_login("Vault role", "vault")


def _aws(need: _Need, config: Any) -> None:
    if not config.region:
        need.setting("AWS_REGION")
    if config.role:
        need.token(config, f"AWS role {quote(config.role)}", audience=_AWS_AUDIENCE)
    else:
        need.advise_login("role in AWS", _AWS_AUDIENCE)


def _infisical(need: _Need, config: Any) -> None:
    if oidc := config.auth and config.auth.oidc:
        need.token(oidc, f"Infisical identity {quote(oidc.identity_id)}", config.address)
    else:
        need.advise_login("machine identity", "")


def _azure(need: _Need, _config: Any) -> None:
    need.setting("ARM_CLIENT_ID", "ARM_TENANT_ID")
    need.logins.constants["ARM_USE_OIDC"] = "true"
    need.logins.audiences["ARM_OIDC_TOKEN"] = _AZURE_AUDIENCE
    need.trust("Azure identity in ARM_CLIENT_ID", _AZURE_AUDIENCE)


_WITH_JOB_TOKEN: dict[str, Callable[[_Need, Any], None]] = {
    "vault": _vault,
    "aws": _aws,
    "infisical": _infisical,
    "azure": _azure,
}
