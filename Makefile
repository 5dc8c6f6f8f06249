# Each target sets up .venv first. Choose the interpreter with `make PYTHON=/path/to/python run`.

IS_RECENT := -c 'import sys; sys.exit(sys.version_info < (3, 11))'
PYTHON ?= $(shell for name in python3 python3.13 python3.12 python3.11 python; do \
	$$name $(IS_RECENT) 2>/dev/null && echo $$name && break; done)
BIN := .venv/bin

PYTEST ?= $(BIN)/pytest
ARGS ?= compare

.PHONY: run test lint schema benchmark clean

run: .venv/has-riskset
	$(BIN)/riskset run config.yaml

test: .venv/has-dev
	$(PYTEST) --numprocesses=auto --maxprocesses=4 --dist=worksteal

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

schema: .venv/has-riskset
	$(BIN)/riskset schema > docs/config.schema.json

# Another benchmark: make benchmark ARGS=--help
benchmark: .venv/has-benchmark
	$(BIN)/python -m benchmarks $(ARGS)

clean:
	rm -rf .venv build dist pipeline/*.egg-info .hypothesis .mypy_cache .pytest_cache .ruff_cache

$(BIN)/pip:
	@test -n "$(PYTHON)" || { echo "riskset needs Python 3.11 or newer, and found none on PATH." >&2; exit 1; }
	$(PYTHON) -m venv .venv

.venv/has-riskset: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/has-dev .venv/has-benchmark: .venv/has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable ".[$*]"
	touch $@ .venv/has-riskset
