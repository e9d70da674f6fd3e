PYTHON ?= python3
BIN := .venv/bin
IN_PARALLEL := --numprocesses $$(getconf _NPROCESSORS_ONLN) --maxprocesses 4 --dist worksteal
# Without its cache of bytecode, each of pytest's processes takes seconds longer to start.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-fast lint screenshot chaos sim sim-planted bench trial trial-setup eval

demo: .venv/.test
	@$(BIN)/python -u -m tests.demo

test: .venv/.test
	$(BIN)/pytest $(IN_PARALLEL)

test-fast: .venv/.test
	$(BIN)/pytest $(IN_PARALLEL) -m 'not slow'

bench: .venv/.test
	$(BIN)/python -m tests.bench

chaos: .venv/.test
	$(BIN)/python -m tests.chaos

sim: .venv/.test
	$(BIN)/python -m tests.sim

sim-planted: .venv/.test
	$(BIN)/python -m tests.sim --planted

trial: .venv/.test
	@$(BIN)/python -u -m tests.trial --base '$(BASE)' -- '$(REPO)'

trial-setup: .venv/.test
	@$(BIN)/python -u -m tests.trial.own_tests $(ARGS) -- $(REPOS)

eval: .venv/.test
	@$(BIN)/python -u -m tests.eval $(ARGS)

screenshot: .venv/.test
	$(BIN)/python -m tests.tui.pictures docs/console.svg
	$(BIN)/python -m tests.demo.picture docs/thread.svg

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# An environment that exists is kept, because making it again with another Python would leave a mix of the two.
.venv/.test: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "DREW needs Python 3.11 or later: make PYTHON=python3.11")'
	[ -x $(BIN)/pip ] || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[test]'
	@touch $@

.venv/.lint: .venv/.test
	$(BIN)/pip install --quiet --editable '.[test,lint]'
	@touch $@
