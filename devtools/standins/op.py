"""A stand-in for 1Password's `op`, built from its documentation and not from a real account.

STANDIN_OP_DATA names a JSON file, without which it is signed out:

    vaults    [{id, name, items: [item as `op item get` prints it]}]; a file entry has its
              bytes in `content`, as base64
    accounts  [{url, user_uuid, vaults?}], the first being the default; one without `vaults` has
              those above
    failures  [{when: text in the arguments, message, times?, exit?, after?, hang?, prompt?}];
              `after` is how many items of a batch are printed first (a create takes effect first),
              `hang` never ends, and `prompt` first reads a line from the terminal
    latency   1 for the latency model, 0 (default) for none

Each call appends {args, requests, start, end, pid} to the file of that name plus ".log".
"""

import base64
import hashlib
import json
import os
import re
import stat
import sys
import time
from pathlib import Path
from typing import Any

_CALL_SECONDS, _ITEM_SECONDS, _LIST_SECONDS = 1.2, 0.55, 1.4
_ID = re.compile(r"[a-z0-9]{26}")

Object = dict[str, Any]


class _Error(Exception):
    def __init__(self, message: str, code: int = 1) -> None:
        super().__init__(message)
        self.code = code


class _Call:
    def __init__(self, data: Object, args: list[str], earlier: list[Object]) -> None:
        self.requests = 0
        self.seconds = _CALL_SECONDS
        self.output = b""
        self._data = data
        self._flags = dict(arg.partition("=")[::2] for arg in args if arg.startswith("--"))
        self._words = [arg for arg in args if not arg.startswith("--")]
        self._failure = next(
            (
                failure
                for failure in data.get("failures", ())
                if (when := failure.get("when", "")) in " ".join(args)
                and sum(when in " ".join(call["args"]) for call in earlier)
                < failure.get("times", 1e9)
            ),
            None,
        )

    def run(self) -> None:
        if unknown := self._flags.keys() - {"--vault", "--format", "--account"}:
            raise _Error(f"unknown flag: {min(unknown)}")
        if self._failure and "after" not in self._failure:
            self._fail(self._failure)
        match self._words:
            case ["account", "list"]:
                self._accounts()
            case ["item", "list"]:
                self._list()
            case ["item", "get", "-"]:
                self._get_many(sys.stdin.read())
            case ["item", "get", name]:
                self._get(self._flags.get("--vault", ""), name)
            case ["item", "create", "-"]:
                self._create()
            case ["read", *options, reference]:
                self._read(reference, newline="-n" not in options)
            case _:
                raise _Error("unknown command (this is a stand-in for op)")

    def _fail(self, failure: Object) -> None:
        self.requests += 1
        if failure.get("hang"):
            time.sleep(3600)
        if failure.get("prompt"):
            with open("/dev/tty", "r+b", buffering=0) as terminal:
                terminal.write(b"Add an account? (This is a stand-in for op.) ")
                terminal.readline()
        raise _Error(failure["message"], failure.get("exit", 1))

    def _vault(self, name: str) -> Object:
        accounts = self._data.get("accounts") or [{}]
        chosen = self._flags.get("--account") or os.environ.get("OP_ACCOUNT")
        account = next((each for each in accounts if chosen in each.values()), accounts[0])
        for vault in account.get("vaults", self._data["vaults"]):
            if name.casefold() in (vault["id"], vault["name"].casefold()):
                return dict(vault)
        raise _Error(
            f'"{name}" isn\'t a vault in this account. Specify the vault with its ID or name.'
        )

    def _item(self, vault_name: str, name: str) -> Object:
        self.requests += 1 if _ID.fullmatch(vault_name) and _ID.fullmatch(name) else 3
        vault = self._vault(vault_name)
        if _ID.fullmatch(name):
            found = [item for item in vault["items"] if item["id"] == name]
        else:
            found = [i for i in _active(vault) if i["title"].casefold() == name.casefold()]
        if not found:
            raise _Error(f'"{name}" isn\'t an item in the "{vault["name"]}" vault.')
        if len(found) > 1:
            lines = "".join(f'\n\t* for the item "{i["title"]}": {i["id"]}' for i in found)
            raise _Error(f'More than one item matches "{name}". Specify the item by its ID:{lines}')
        return {**found[0], "vault": {"id": vault["id"], "name": vault["name"]}}

    def _accounts(self) -> None:
        self.seconds = 0
        accounts = self._data.get("accounts", ())
        listed = [{name: each[name] for name in ("url", "user_uuid")} for each in accounts]
        self.output = json.dumps(listed, indent=2).encode()

    def _list(self) -> None:
        if os.environ.get("OP_CONNECT_HOST") and os.environ.get("OP_CONNECT_TOKEN"):
            raise _Error('"op item list" doesn\'t work with Connect.')
        self.requests, self.seconds = 3, _LIST_SECONDS
        vault = self._vault(self._flags.get("--vault", ""))
        where = {"id": vault["id"], "name": vault["name"]}
        listed = [{"id": i["id"], "title": i["title"], "vault": where} for i in _active(vault)]
        self.output = json.dumps(listed, indent=2).encode()

    def _get(self, vault: str, name: str) -> None:
        item = self._item(vault, name)
        if "files" in item:
            item["files"] = [{k: v for k, v in f.items() if k != "content"} for f in item["files"]]
        self.seconds += _ITEM_SECONDS
        self.output += json.dumps(item, indent=2, ensure_ascii=False).encode() + b"\n"

    def _get_many(self, text: str) -> None:
        wanted = (
            json.loads(text) if text.startswith("[") else [{"id": n} for n in text.splitlines()]
        )
        # Reversed, because the order of the real one's output is not promised.
        for done, each in enumerate(reversed(wanted)):
            if self._failure and done == self._failure["after"]:
                self._fail(self._failure)
            self._get(each.get("vault", {}).get("id") or self._flags.get("--vault", ""), each["id"])

    def _create(self) -> None:
        """Like the real one, it takes a title that exists, and reads only from a pipe."""
        if not stat.S_ISFIFO(os.fstat(0).st_mode):
            raise _Error("provide the item category with '--category' flag")
        self.requests += 3
        vault, item = self._vault(self._flags.get("--vault", "")), json.load(sys.stdin)
        item["id"] = op_id(f"{vault['id']}/{len(vault['items'])}")
        notes = {"id": "notesPlain", "type": "STRING", "purpose": "NOTES", "label": "notesPlain"}
        item["fields"] = [notes, *({k: v for k, v in f.items() if v} for f in item["fields"])]
        vault["items"].append(item)
        Path(os.environ["STANDIN_OP_DATA"]).write_text(json.dumps(self._data))
        if self._failure:
            self._fail(self._failure)
        self.output = json.dumps(item, indent=2, ensure_ascii=False).encode()

    def _read(self, reference: str, *, newline: bool) -> None:
        vault, name, file_id = reference.removeprefix("op://").split("/")
        for file in self._item(vault, name).get("files", ()):
            if file["id"] == file_id:
                self.output = base64.b64decode(file["content"]) + b"\n" * newline
                return
        raise _Error(f"could not read secret '{reference}'")


def _active(vault: Object) -> list[Object]:
    return [item for item in vault["items"] if item.get("state") != "ARCHIVED"]


def op_id(name: str) -> str:
    """An id of 1Password's form, always the same for one name."""
    return base64.b32encode(hashlib.sha256(name.encode()).digest()).decode().lower()[:26]


def read_log(data_file: Path) -> list[Object]:
    """The calls so far, in the order of their start. One that still runs has no `end`."""
    log = data_file.with_name(data_file.name + ".log")
    entries = map(json.loads, log.read_text().splitlines() if log.exists() else [])
    return list({entry["pid"]: entry for entry in entries}.values())


def main() -> int:
    args, failure = sys.argv[1:], None
    if args == ["--version"]:
        print("2.34.0 (stand-in)")
        return 0
    if name := os.environ.get("STANDIN_OP_DATA"):
        data = json.loads(Path(name).read_text())
        call = _Call(data, args, read_log(Path(name)) if data.get("failures") else [])
        entry = {"args": args, "pid": os.getpid(), "start": time.time()}
        with open(f"{name}.log", "a", buffering=1) as log:
            log.write(json.dumps(entry) + "\n")
            try:
                call.run()
            except _Error as raised:
                failure = raised
            time.sleep(call.seconds * data.get("latency", 0))
            log.write(json.dumps({**entry, "requests": call.requests, "end": time.time()}) + "\n")
        sys.stdout.buffer.write(call.output)
    else:
        failure = _Error("You are not currently signed in. (This is a stand-in for op.)")
    if failure:
        print(time.strftime("[ERROR] %Y/%m/%d %H:%M:%S"), failure, file=sys.stderr)
    return failure.code if failure else 0
