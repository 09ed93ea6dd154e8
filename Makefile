# Every target sets up what it needs in .venv. Choose the interpreter with `make PYTHON=python3.12 …`.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: quickstart ui install test test-slow lint bench

quickstart: install
	$(BIN)/platform study run quickstart

ui: install
	$(BIN)/platform ui

install: .venv/.installed

test: .venv/.installed-dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

test-slow: .venv/.installed-dev
	$(BIN)/pytest -m slow

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright

bench: .venv/.installed-dev
	$(BIN)/python -m benchmarks

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("evosteer needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv --clear .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing evosteer and its libraries in .venv; the first time takes a few minutes."
	$(INSTALL) --editable .
	$(BIN)/python -m compileall -q platform controllers tracking studies
	touch $@

.venv/.installed-dev: .venv/.installed
	$(INSTALL) --editable '.[dev]'
	touch $@
