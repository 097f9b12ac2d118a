"""Runs `diff`, and reads its text and its JSON."""

import json

from tests.e2e.harness import OWNER

MARKED = {"annotations": {OWNER: "ours"}}


def diff(repo, *flags):
    result = repo.run("diff", *flags)
    return result.code, result.out.replace(f"{repo.namespace}/", "").splitlines()


def as_json(repo, *flags):
    result = repo.run("diff", "--format=json", *flags)
    document = json.loads(result.out)
    assert result.code == (0 if document["passed"] else 3)
    return document


def findings(repo, *flags):
    """The findings in JSON, by the Secret's name."""
    return {each["name"]: each["findings"] for each in as_json(repo, *flags)["secrets"]}
