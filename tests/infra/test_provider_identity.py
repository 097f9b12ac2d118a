"""Providers with equal settings read their source once, whatever their config model holds."""

import pytest

from tazuna_pulumi.contract import Provider, Run
from tazuna_pulumi.core.problems import Report
from tazuna_pulumi.core.tree import Text
from tazuna_pulumi.files.text.models import Model, validate
from tazuna_pulumi.files.text.yaml_reader import parse_yaml


class Role(Model):
    names: tuple[Text, ...] = ()


class Config(Model):
    headers: dict[Text, Text]
    roles: dict[Text, Role]


class Source(Provider):
    def fetch(self, requests):
        return {}


def identity(text):
    report = Report()
    config = validate(Config, parse_yaml(text, "file", report), report)
    report.raise_errors()
    return Source("name", config, Run("tazuna.yaml")).identity()


@pytest.mark.parametrize(
    ("other", "distinct"),
    [
        ("\n\nroles:\n  r:\n    names: [x, y]\nheaders: {b: 2, a: 1}", 1),
        ("{headers: {a: 2, b: 1}, roles: {r: {names: [x, y]}}}", 2),
        ("{headers: {a: 1, b: 2}, roles: {r: {names: [y, x]}}}", 2),
    ],
)
def test_identity_follows_the_settings_and_not_their_place(other, distinct):
    first = identity("{headers: {a: 1, b: 2}, roles: {r: {names: [x, y]}}}")
    assert len({first, identity(other)}) == distinct
