"""`bcrypt` and `htpasswd`, which give the same text on every run."""

import base64
import hashlib
import re

from ..gocompat.template_values import Function, TemplateError, as_text, to_bytes

_MAX_PASSWORD_BYTES = 72
# The variant and the cost that Sprig uses.
_SETTINGS = b"$2a$10$"
_ALPHABET = bytes.maketrans(
    b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/",
    b"./ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789",
)


class Hashes:
    """The hashing functions for one key of one Secret."""

    def __init__(self, secret: str, key: str) -> None:
        self._names = secret, key
        self.made = 0

    def functions(self) -> dict[str, Function]:
        return {
            "bcrypt": Function(self._bcrypt, (as_text,)),
            "htpasswd": Function(self._htpasswd, (as_text, as_text)),
        }

    def _bcrypt(self, password: str) -> str:
        import bcrypt

        if len(data := to_bytes(password)) > _MAX_PASSWORD_BYTES:
            message = f"the password is longer than bcrypt's {_MAX_PASSWORD_BYTES} bytes"
            raise TemplateError(message, "bcrypt would ignore the rest; use a shorter one")
        self.made += 1
        return bcrypt.hashpw(data, self._salt()).decode()

    def _htpasswd(self, user: str, password: str) -> str:
        if re.search(r"[:\r\n]", user):
            raise TemplateError('"htpasswd" takes no user name with ":" or a line break')
        return f"{user}:{self._bcrypt(password)}"

    def _salt(self) -> bytes:
        """Derive the salt. This is a stored format: a change rotates every Secret that has a hash.

        It never comes from a value, of which it would be a fast hash. The count keeps two equal
        passwords in one file from looking equal.
        """
        named = "\n".join(["tazuna-pulumi bcrypt", *self._names, str(self.made)])
        digest = hashlib.sha256(named.encode(errors="replace")).digest()
        return _SETTINGS + base64.b64encode(digest[:16])[:22].translate(_ALPHABET)
