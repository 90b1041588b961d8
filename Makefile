PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
# The release that the demo was recorded with. `make demo TORCH=torch` takes the newest.
TORCH ?= torch==2.13.0

.PHONY: install demo test lint

install: .venv/core

demo: .venv/local
	$(BIN)/jurat demo --live

test: .venv/dev
	$(BIN)/pytest --numprocesses auto --dist worksteal

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/core: pyproject.toml | $(BIN)/python
	$(PIP) --editable .
	@touch $@

.venv/dev: pyproject.toml | $(BIN)/python
	$(PIP) --editable ".[dev,parquet]"
	@touch $@

.venv/local: pyproject.toml | $(BIN)/python
	$(PIP) --no-compile "$(TORCH)" --editable ".[local]"
	@touch $@

# Every extra in one pass of pip, for CI.
.venv/all: pyproject.toml | $(BIN)/python
	$(PIP) --no-compile "$(TORCH)" --editable ".[dev,parquet,local,ray,otel,frameworks]"
	@touch $@ .venv/dev .venv/local
