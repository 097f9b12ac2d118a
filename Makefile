PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup demo test test-all quick lint docs spec bench lock

setup: .venv/installed
	$(BIN)/python -m devtools setup

demo: .venv/installed
	$(BIN)/python -m devtools demo

test: setup lint docs
	$(BIN)/pytest -n auto --dist worksteal -m "not matrix"

test-all: test
	$(BIN)/pytest -n auto --dist worksteal -m matrix

quick: setup lint docs
	$(BIN)/pytest -n auto --dist worksteal --no-servers

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/mkdocs build

spec: .venv/installed
	$(BIN)/python -m devtools.spec

bench: setup
	$(BIN)/python -m benchmarks $(CASES)

lock: .venv/installed
	$(BIN)/uv pip compile pyproject.toml --all-extras --group dev --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file requirements-dev.lock

.venv/installed: pyproject.toml requirements-dev.lock tazuna_pulumi/__init__.py
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements-dev.lock pip
	$(BIN)/python -m pip install --quiet --no-deps --requirement requirements-dev.lock
	$(BIN)/python -m pip install --quiet --no-deps --no-build-isolation --editable .
	touch $@
