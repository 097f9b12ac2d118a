"""Chooses the token for Vault: one that is set, or a login's, or else the user's own."""

from collections.abc import Callable
from functools import partial

from ...contract import Cause, Failure, Run, quote
from ...contract.http import Reply
from ...contract.session import Session, Token
from .auth import Credential, JwtLogin, KubernetesLogin, Method
from .transport import Transport, unavailable

# Vault's own text can quote the secret id, so a message only says which of these it holds.
_REASONS = {
    b"could not be found": "the role does not exist",
    b"invalid role name": "the role does not exist",
    b"audience": "the token's audience does not fit the role",
    b"is expired": "the token has expired",
    b"error validating claims": "the token's claims do not fit the role",
    b"invalid subject": "the token's subject does not fit the role",
    b"invalid issuer": "the token comes from another issuer than the mount's",
    b"signature": "the token is not signed by the mount's issuer",
    b"not authorized": "the role is not bound to this service account",
    b"invalid role or secret ID": "the role id or the secret id is not valid",
    b"missing secret_id": "the role needs a secret id, and none is set",
    b"source address": "the role does not allow this machine's address",
}
_BARE_REFUSAL = 'Vault also answers so for a wrong "mount", and for a role that is locked'


class Login:
    """The token of one server, namespace and method, for all providers that have those."""

    def __init__(self, transport: Transport, method: Method | None, run: Run) -> None:
        self._transport = transport
        self._settings = transport.settings
        self._method = method
        self._run = run
        self._session = Session("Vault", self._find_token, run)
        self._rejection = self._no_token()
        """What it means if Vault does not accept the token that was chosen."""
        self._has_token = False

    def send(self, request: Callable[[str], Reply]) -> Reply:
        """Call `request` with the token. Raises Failure if that is no good for any path."""
        reply = self._session.send(request)
        # If a request works without a token of ours, an agent adds its own.
        if reply.status == 200:
            self._has_token = True
        if reply.status in (401, 403) and (not self._has_token or b"invalid token" in reply.body):
            raise self._rejection
        return reply

    def _find_token(self) -> Token:
        settings, method = self._settings, self._method
        variable, text = settings.token_in_variable()
        if text:
            hint = "it may have expired; set a new one, or unset the variable"
            self._note_choice(f"the token in {variable}", hint)
            return Token(text)
        if method and (credential := method.credential(settings, self._run)):
            hint = 'it was revoked, or is used up: a role for many reads needs "token_num_uses=0"'
            self._note_choice(f"the token that the {method.name} login gave", hint)
            return self._log_in(method, credential)
        # Without a token, a request still works if it goes to an agent that signs in by itself.
        if text := settings.users_own_token(self._run.timeout):
            hint = "it may have expired; run `vault login` again"
            self._note_choice("the token of your own login", hint)
        return Token(text)

    def _note_choice(self, token: str, hint: str) -> None:
        self._has_token = True
        self._rejection = Failure(Cause.NOT_SIGNED_IN, f"Vault refused {token}", hint)

    def _no_token(self) -> Failure:
        message = "there is no token for Vault"
        hint = f"run `vault login`, or set {self._settings.variable('TOKEN')}"
        if self._method:
            message += f", and no credential for its {self._method.name} login"
            hint = f"{self._method.absent_hint(self._settings)}\non your own machine, {hint}"
            hint += "\nif an agent adds a token, its policy denies the path"
        else:
            hint += '; in CI, set "auth" on the provider'
            message += ", or else an agent adds a token whose policy denies the path"
        return Failure(Cause.NOT_SIGNED_IN, message, hint)

    def _log_in(self, method: Method, credential: Credential) -> Token:
        # An attempt whose reply was lost may have spent the secret id, or count as a refusal.
        reply = self._transport.send("", method.login_path, body=credential, repeatable=False)
        token, seconds = reply.json("auth", "client_token"), reply.json("auth", "lease_duration")
        if reply.status != 200 or not (token and isinstance(token, str)):
            raise _refusal(method, reply)
        # A batch token is stored nowhere, and so cannot be revoked.
        is_batch = reply.json("auth", "token_type") == "batch"
        revoke = None if is_batch else partial(self._revoke, token)
        return Token(token, seconds if isinstance(seconds, int) else 0, revoke)

    def _revoke(self, token: str) -> None:
        reply = self._transport.send(token, "auth/token/revoke-self", body={})
        if reply.status in (200, 204) or b"invalid token" in reply.body:
            return
        if reply.status == 403:
            hint = 'give the role the policy "default", or "update" on auth/token/revoke-self'
            raise Failure(Cause.DENIED, "the token may not revoke itself", hint)
        raise unavailable(reply.status)


def _refusal(method: Method, reply: Reply) -> Failure:
    reason = next((text for sign, text in _REASONS.items() if sign in reply.body), "")
    if reply.status == 200:
        reason = "it gave no token, as when the mount asks for a second factor"
    # Some versions refuse a Kubernetes login with a 500.
    if not reason and reply.status not in (400, 401, 403, 404):
        return unavailable(reply.status)
    path = method.mount if method.mount.at.tainted else method.login_path
    message = f"Vault refused the {method.name} login at {quote(path)}"
    if isinstance(method, JwtLogin | KubernetesLogin):
        message += f" for the role {quote(method.role)}"
    if b"is expired" in reply.body:
        hint = "get a new one; a job's token lasts only as long as the job, or for minutes"
        return Failure(Cause.NOT_SIGNED_IN, f"{message}: {reason}", hint)
    if reason:
        return Failure(Cause.NOT_SIGNED_IN, f"{message}: {reason}", method.refused_hint)
    return Failure(Cause.NOT_SIGNED_IN, message, f"{method.refused_hint}\n{_BARE_REFUSAL}")
