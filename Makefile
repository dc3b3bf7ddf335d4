# `make run` and `make test` need only Python 3.11 or later: they build .venv themselves.

IS_RECENT := -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null
PYTHON ?= $(shell for name in python3 python3.13 python3.12 python3.11; do \
	$$name $(IS_RECENT) && echo $$name && exit; done; echo python3)
UV ?= $(shell command -v uv)
BIN := .venv/bin
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

.PHONY: run test test-slow test-all test-client lint docs bench fuzz

run: .venv/.installed
	@exec $(BIN)/rembric serve $(ARGS)

# On SQLite, with no service, browser or Node.
test: .venv/.installed
	$(PYTEST) -m "not full and not slow" $(ARGS)

# The rest of what runs on SQLite.
test-slow: .venv/.installed
	$(PYTEST) -m "slow and not full" $(ARGS)

# Every test, on a throwaway PostgreSQL and Redis.
test-all: .venv/.installed
	.ci/install-tools
	.ci/with-services $(PYTEST) $(ARGS)

# The client's tests again, on the oldest Python that it supports.
test-client: .venv/.installed
	.ci/test-client $(ARGS)

lint: .venv/.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m django makemigrations --check --dry-run --settings tests.settings

# docs/benchmarks.md has the method. ARGS names benchmarks and options: ARGS="recall --quick".
bench: .venv/.installed
	$(BIN)/python -m benchmarks $(ARGS)

# ARGS names targets and options: ARGS="redactor --seconds 600".
fuzz: .venv/.installed
	@$(if $(UV),$(UV) pip install --python $(BIN)/python,$(BIN)/python -m pip install) --quiet "atheris>=3,<4"
	nice $(BIN)/python -m tests.fuzz $(ARGS)

# Rewrites what is generated from the code: pages of the manual, and the plugins' manifests.
docs: .venv/.installed
	$(BIN)/python -m rembric.reference docs
	$(BIN)/python -m rembric_client.manifests

.venv/.installed: pyproject.toml constraints.txt
	@$(PYTHON) $(IS_RECENT) || { \
		echo "Rembric needs Python 3.11 or later, and $(PYTHON) is missing or older." \
			"Install one, or name it: make PYTHON=/path/to/python3" >&2; exit 1; }
	@echo "Installing Rembric into .venv"
ifneq ($(UV),)
	@$(BIN)/python $(IS_RECENT) || $(UV) venv --quiet --clear --python "$$(command -v $(PYTHON))" .venv
	@$(UV) pip install --quiet --python $(BIN)/python --constraint constraints.txt --editable ".[dev]"
else
	@$(BIN)/python -m pip --version >/dev/null 2>&1 || $(PYTHON) -m venv --clear .venv || { \
		echo "Python cannot make a virtual environment." \
			"On Debian or Ubuntu, install python3-venv." >&2; exit 1; }
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check \
		--constraint constraints.txt --editable ".[dev]"
endif
	@touch $@
