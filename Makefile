PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: demo test lint bench constraints

demo: .venv/core.installed
	$(BIN)/dialgym reproduce shaping --out results/shaping-$$(date +%Y%m%d-%H%M%S)
	$(BIN)/dialgym reproduce ratings --small --out results/ratings-$$(date +%Y%m%d-%H%M%S)

test: lint
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/dev.installed
	$(BIN)/python -m benchmarks

# Pins what is installed in .venv, for Python 3.11. Other Pythons take the newest releases.
constraints:
	$(BIN)/python -m pip freeze --exclude-editable | \
		sed 's/+cpu$$//; s/$$/; python_version == "3.11"/' > constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/core.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e .
	touch $@

.venv/dev.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e '.[dev]'
	touch $@ .venv/core.installed
