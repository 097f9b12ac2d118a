"""Stand-ins for what GitHub and GitLab keep beside a Git repository: its pull requests.

They are stored in requests.json in the bare repository. This file runs as `gh`, and as that
repository's hook `post-receive`, which acts on push options as GitLab does.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

Request = dict[str, str]


def _git(*arguments: str) -> str:
    return subprocess.check_output(["git", *arguments], text=True).strip()


def _open_one(requests: list[Request], branch: str) -> Request | None:
    return next((r for r in requests if (r["head"], r["state"]) == (branch, "OPEN")), None)


def _gh(requests: list[Request], argv: list[str]) -> int:
    parser = argparse.ArgumentParser("gh", allow_abbrev=False)
    parser.add_argument("group", choices=["pr"])
    parser.add_argument("verb", choices=["view", "create", "edit"])
    parser.add_argument("branch", nargs="?")
    for flag in ("--json", "--template", "--head", "--base", "--title", "--body-file"):
        parser.add_argument(flag)
    given = parser.parse_args(argv)
    branch = given.branch or given.head
    current = _open_one(requests, branch)
    found = current or next((r for r in reversed(requests) if r["head"] == branch), None)
    if not os.environ.get("GH_TOKEN"):
        return 4
    if given.verb == "create":
        if current or os.environ.get("STANDIN_REFUSES_REQUESTS"):
            return 1
        commit = _git("ls-remote", "origin", f"refs/heads/{branch}").split()[0]
        found = {"head": branch, "base": given.base, "title": given.title, "headRefOid": commit}
        found["state"] = "OPEN"
        requests.append(found)
    if not found:
        print(f'no pull requests found for branch "{branch}"', file=sys.stderr)
        return 1
    if given.verb == "view":
        text = given.template
        for name in given.json.split(","):
            text = text.replace(f"{{{{.{name}}}}}", found[name])
        print(text, end="")
    else:
        found["body"] = Path(given.body_file).read_text()
    return 0


def _post_receive(requests: list[Request]) -> int:
    numbers = range(int(os.environ.get("GIT_PUSH_OPTION_COUNT", 0)))
    pairs = (os.environ[f"GIT_PUSH_OPTION_{number}"].partition("=") for number in numbers)
    options = {name.removeprefix("merge_request."): value for name, _, value in pairs}
    for line in sys.stdin:
        _, commit, ref = line.split()
        branch = ref.removeprefix("refs/heads/")
        request = _open_one(requests, branch)
        if not request and "create" in options:
            requests.append(request := {"head": branch, "state": "OPEN"})
        if request and not commit.strip("0"):
            request["state"] = "CLOSED"
        elif request:
            request["headRefOid"] = commit
            if options:
                body = options["description"].replace("\\n", "\n")
                request |= {"base": options["target"], "title": options["title"], "body": body}
    return 0


def main(store: str, role: str, *argv: str) -> int:
    requests = json.loads(Path(store).read_text())
    code = _gh(requests, list(argv)) if role == "gh" else _post_receive(requests)
    Path(store).write_text(json.dumps(requests))
    return code


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
