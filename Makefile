PYTHON ?= python3
BIN := .venv/bin
ARGS ?= experiment=chunk_size

.PHONY: run test lint notebooks check-wheel

run: .venv/installed
	$(BIN)/python run.py $(ARGS)

test: .venv/installed
	$(BIN)/pytest

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# NOTEBOOK_FLAGS=--inplace stores the new plots in the notebooks.
notebooks: .venv/installed
	PATH="$(CURDIR)/$(BIN):$$PATH" jupyter-execute $(NOTEBOOK_FLAGS) notebooks/*.ipynb

check-wheel: .venv/installed
	bash .ci/check-wheel

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-compile --editable ".[dev]"
	touch $@
