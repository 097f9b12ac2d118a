"""Makes one item of all the secrets below a Vault folder, with the keys <path>/<field>."""

from collections.abc import Callable, Mapping

from ...contract import Cause, Caution, Failure, Field, Fields, Request, quote, text_value
from ...contract.json_values import go_json, json_value
from ...contract.tools import parallel_map
from .secret import Document, Secret

_MAX_ENTRIES = 10_000
_MAX_DEPTH = 32

_Secrets = Mapping[str, Secret | Failure]
ToFields = Callable[[str, Document, Request], Fields]


def folder_origin(folder: str) -> str:
    """Name the folder for a message."""
    return f"the Vault folder {quote(folder)}"


def path_hint(path: str) -> str:
    """Give the hint for a path that is not found. It may have been copied from Vault's API."""
    for section in ("data", "metadata"):
        if f"/{section}/" in path:
            return f'check the path; a uri has no "{section}/" after the mount'
    return "check the path"


def secrets_below(folder: str, list_names: Callable[[str], list[str]], workers: int) -> list[str]:
    """List the paths of the secrets at any depth, relative to `folder`. Raises Failure."""
    found: list[str] = []
    level, entries = [""], 0
    for _ in range(_MAX_DEPTH + 1):
        listed = parallel_map(lambda inner: list_names(folder + inner), level, workers)
        paths = [inner + name for inner, names in zip(level, listed, strict=True) for name in names]
        if (entries := entries + len(paths)) > _MAX_ENTRIES:
            raise _too_large(folder, f"{_MAX_ENTRIES:,} secrets and folders")
        found += [path for path in paths if not path.endswith("/")]
        if not (level := [path for path in paths if path.endswith("/")]):
            break
    else:
        raise _too_large(folder, f"{_MAX_DEPTH} levels")
    if not found:
        raise _empty(folder)
    return sorted(found)


def _empty(folder: str) -> Failure:
    message = f"{folder_origin(folder)} does not exist, or has no secret"
    return Failure(Cause.NOT_FOUND, message, path_hint(folder))


def _too_large(folder: str, limit: str) -> Failure:
    message = f"{folder_origin(folder)} has more than the limit of {limit}"
    return Failure(Cause.UNREADABLE, message, "name a folder further down")


def needed(paths: list[str], request: Request) -> list[str]:
    """Return the secrets that the request may take a field from."""
    if request.all or request.whole:
        return paths
    named = keys_by_path(request)
    return [path for path in paths if path in named]


def keys_by_path(request: Request) -> dict[str, list[str]]:
    """Split each key in every possible way, as a field's name can hold a slash too."""
    found: dict[str, list[str]] = {}
    for key in request.keys:
        for position in (n for n, character in enumerate(key) if character == "/"):
            found.setdefault(key[:position], []).append(key[position + 1 :])
    return found


def folder_fields(
    folder: str,
    secrets: _Secrets,
    request: Request,
    to_fields: ToFields,
) -> Fields | Failure:
    """Answer from what was read of the `needed` secrets, by their relative paths."""
    if isinstance(documents := _documents(secrets), Failure):
        return documents
    if not documents and (request.all or request.whole):
        return _empty(folder)
    origin, named = folder_origin(folder), keys_by_path(request)
    values: dict[str, Field] = {}
    rest: dict[str, Field] = {}
    for path, document in documents.items():
        own = request._replace(keys=tuple(named.get(path, ())), whole=False)
        fields = to_fields(origin, document, own)
        _add(values, path, fields.values)
        if isinstance(fields.rest, Mapping):
            _add(rest, path, fields.rest)
        else:
            _add(rest, path, {name: fields.values[name] for name in document})
    hints = {
        key: "a key is a secret's path below the folder and one of its fields, as in db/password"
        for key in request.keys
        if key.rpartition("/")[0] not in documents
    }
    cautions = []
    if request.match and rest and not any(map(request.wants, rest)):
        hint = "a name there is <path>/<field>, as in db/password, so match its end: /password$"
        cautions.append(Caution('has no field that "match" finds', hint))
    whole = json_value(documents, sort=True) if request.whole else None
    return Fields(origin, values, rest, hints, item_warnings=cautions, whole=whole)


def found_fields(folder: str, secrets: _Secrets, prefix: str) -> Fields | Failure:
    """Answer as the operator's `find` does: each secret is one value, named by its path."""
    if isinstance(documents := _documents(secrets), Failure):
        return documents
    values = {prefix + path: text_value(go_json(each)) for path, each in documents.items()}
    return Fields(folder_origin(folder), values)


def _documents(secrets: _Secrets) -> dict[str, Document] | Failure:
    documents = {}
    for path, found in secrets.items():
        if not isinstance(found, Failure):
            documents[path] = found.data
        # KV 2 goes on listing a secret that is deleted.
        elif found.cause is not Cause.NOT_FOUND:
            return found
    return documents


def _add(found: dict[str, Field], path: str, fields: Mapping[str, Field]) -> None:
    for name, field in fields.items():
        key = f"{path}/{name}"
        if key in found:
            hint = 'read the one that you mean with a "uri" of its own'
            field = Failure(Cause.AMBIGUOUS, "is a field of two secrets", hint)
        found[key] = field
