PYTHON ?= python3
BIN = .venv/bin
INSTALL = $(BIN)/pip install --quiet --constraint constraints.txt --editable

.PHONY: run test test-slow test-browser test-team

run: .venv/installed
	$(BIN)/w2v run
	@echo; echo "To use these commands, first: source $(BIN)/activate"

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist worksteal

test-slow: .venv/installed-dev
	$(BIN)/pytest -m slow

# Needs Chromium: on the PATH, or named by CHROMIUM.
test-browser: .venv/installed-dev
	$(BIN)/pytest -m browser

# Needs PostgreSQL's programs and rclone 1.65 or later on the PATH, and a package index.
test-team: .venv/installed-dev
	$(BIN)/pytest -m team

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[dev]'
	@touch $@ .venv/installed
