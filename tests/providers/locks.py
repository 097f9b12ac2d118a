"""Helpers for the tests of a source under tazuna.lock."""

from tazuna_pulumi.contract import Fields, Run
from tazuna_pulumi.core.problems import Report
from tazuna_pulumi.files.tazuna.lock_file import parse_lock
from tazuna_pulumi.files.tazuna.plan import read_plan
from tazuna_pulumi.resolve.fetch import Fetch, valid_questions


def succeed(repo, *command):
    result = repo.run(*command)
    assert result.code == 0, result.err
    return result.out


def listed(repo):
    """The id of each item's version in the lock."""
    lock = parse_lock((repo.folder / "tazuna.lock").read_text(), "tazuna.lock")
    return {key.item: line.version.id for key, line in lock.items()}


def lock(repo):
    succeed(repo, "lock")
    return listed(repo)


def replace_in_lock(repo, old, new):
    path = repo.folder / "tazuna.lock"
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def assert_gone(repo, item):
    error = repo.one_error()
    assert error.startswith("tazuna.lock:")
    assert f'of "{item}" can no longer be read' in error


def expiries(repo):
    """The dates and the warnings that the sources give to a run that wants expiry dates."""
    run, report = Run(repo.folder / "tazuna.yaml"), Report()
    run.wants_expiries = True
    questions = valid_questions(read_plan(run, None, None, report), run, report)
    answers = list(Fetch(questions).wait(lambda _: None).values())
    assert all(isinstance(each, Fields) for each in answers), answers
    cautions = [caution for each in answers for caution in each.item_warnings]
    assert all(each.advisory for each in cautions)
    dates = {
        name: end and end.isoformat() for each in answers for name, end in each.expiries.items()
    }
    return dates, [f"{each.message}; {each.hint}" for each in cautions]


def rotate_and_roll_back(repo, uses, rotate):
    """Take an item whose key A is "old" through a rotation to "new", and back."""
    before = lock(repo)
    assert repo.run("lock", "--check").code == 0
    rotate()
    assert repo.data()["A"] == b"old"
    assert repo.run("lock", "--check").code == 3
    assert lock(repo) != before
    assert repo.data()["A"] == b"new"
    assert 'default/app: will change "A"' in succeed(repo, "rollback", "--uses", uses)
    assert listed(repo) == lock(repo) == before
    assert repo.data()["A"] == b"old"
