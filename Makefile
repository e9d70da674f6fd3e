PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint screenshot chaos bench

demo: .venv/.test
	@$(BIN)/python -u -m tests.demo

test: .venv/.test
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

bench: .venv/.test
	$(BIN)/python -m tests.bench

chaos: .venv/.test
	$(BIN)/python -m tests.chaos

screenshot: .venv/.test
	$(BIN)/python -m tests.tui.pictures docs/console.svg

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/.test: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "DREW needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[test]'
	@touch $@

.venv/.lint: .venv/.test
	$(BIN)/pip install --quiet --editable '.[test,lint]'
	@touch $@
