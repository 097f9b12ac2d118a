"""The further tests for a source with versions, and the set-up that it supplies for them."""

from ...core.versions import Version
from .._answers import Fields
from ._suite import Conformance
from ._trial import CANARY, ask_source, read_history, write_lock

_KEY = "PASSWORD"


def _password(number: int) -> dict[str, str]:
    return {_KEY: f"{CANARY}-{number}"}


class VersionConformance(Conformance):
    """The suite for a source that takes part in the lock. Its items here have one field."""

    serves_older = True
    """False if the source tells an item's version, but serves only the newest."""

    def rotate(self, values: dict[str, str]) -> None:
        """Give the stored item a new version with these fields."""
        raise NotImplementedError

    def recreate(self, values: dict[str, str]) -> None:
        """Remove the item with all its versions, and store a younger one of the same name."""
        raise NotImplementedError

    def withdraw(self, version: Version) -> bool:
        """Disable or delete one version of the item. Return False if the source has no way to."""
        return False

    def _served(self) -> tuple[str, Version]:
        """Return what `lock` would list now."""
        answer = ask_source(self._write(self._entry(_KEY)), wants_versions=True).answer
        assert isinstance(answer, Fields)
        assert len(answer.versions) == 1, "the answer must give the version of its one item"
        return next(iter(answer.versions.items()))

    def _store_versions(self, count: int) -> tuple[str, list[Version]]:
        """Return the item's name and its versions, the oldest first."""
        self.store(_password(0))
        item, first = self._served()
        versions = [first]
        for number in range(1, count):
            self.rotate(_password(number))
            versions.append(self._served()[1])
        return item, versions

    def _assert_serves(self, number: int) -> None:
        assert self._values(self._entry(_KEY)) == {_KEY: _password(number)[_KEY].encode()}

    def _assert_refuses(self, *wordings: str) -> None:
        """Hold that no way to ask gets around the lock."""
        entries = [self._entry(_KEY, optional=True)]
        if self.all:
            entries.append(self._entry() | {"all": self.all})
        if self.whole(_password(0)) is not None:
            entries.append(self._entry() | {"whole": "item"})
        for entry in entries:
            error = self._error(entry)
            assert "tazuna.lock:" in error
            assert any(words in error for words in wordings)

    def test_an_item_is_named_without_a_read(self) -> None:
        self.store(_password(0))
        names = ask_source(self._write(self._entry(_KEY)), reads=False).names
        assert self.reads() == 0
        item, _ = self._served()
        assert any(item.startswith(name) if name.endswith("/") else item == name for name in names)

    def test_a_locked_item_reports_its_version_unasked(self) -> None:
        item, (version,) = self._store_versions(1)
        write_lock(self.folder, item, version)
        answer = ask_source(self._write(self._entry(_KEY))).answer
        assert isinstance(answer, Fields)
        assert answer.versions == {item: version}
        self._assert_serves(0)

    def test_a_locked_item_never_follows_a_rotation(self) -> None:
        item, (old, new) = self._store_versions(2)
        assert old.id != new.id
        write_lock(self.folder, item, old)
        if not self.serves_older:
            self._assert_refuses("has moved on")
            return
        self._assert_serves(0)
        if self.all:
            assert self._values(self._entry() | {"all": self.all}) == self._values(
                self._entry(_KEY)
            )
        if (whole := self.whole(_password(0))) is not None:
            assert self._values(self._entry() | {"whole": "item"}) == {"item": whole}

    def test_an_item_that_is_not_listed_reads_the_newest(self) -> None:
        item, (old, _) = self._store_versions(2)
        write_lock(self.folder, f"{item}-other", old)
        self._assert_serves(1)

    def test_the_history_has_the_versions_that_were_served_or_is_refused(self) -> None:
        item, versions = self._store_versions(3)
        history = read_history(self._write(self._entry(_KEY)), item)
        assert history == (versions[::-1] if self.serves_older else None)

    def test_a_locked_version_that_is_gone_never_falls_back(self) -> None:
        item, (_, locked, _) = self._store_versions(3)
        write_lock(self.folder, item, locked)
        if not self.withdraw(locked):
            self.recreate(_password(3))
        self._assert_refuses("can no longer be read" if self.serves_older else "has moved on")

    def test_a_locked_item_that_was_made_anew_is_refused(self) -> None:
        item, (version,) = self._store_versions(1)
        write_lock(self.folder, item, version)
        self.recreate(_password(1))
        self._assert_refuses("was made anew", "can no longer be read", "has moved on")

    def test_a_newest_version_that_is_withdrawn_hides_no_older_one(self) -> None:
        item, (old, new) = self._store_versions(2)
        write_lock(self.folder, item, old)
        is_withdrawn = self.withdraw(new)
        if self.serves_older:
            self._assert_serves(0)
            history = read_history(self._write(self._entry(_KEY)), item)
            assert history == ([old] if is_withdrawn else [new, old])
        else:
            assert self._error(self._entry(_KEY))
