PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: run demo screenshots test quick bench chaos lint install

run: install
	$(BIN)/tickwell serve --port $(PORT)

demo: PORT = 8001
demo: install
	$(BIN)/python -m docs.demo --port $(PORT)

screenshots: install
	$(BIN)/python -m docs.demo.screenshots

test: install
	$(BIN)/pytest -n auto --dist loadgroup $(ARGS)

quick: install
	$(BIN)/pytest -n auto --quick $(ARGS)

bench: install
	$(BIN)/python -m benchmarks $(ARGS)

chaos: install
	$(BIN)/python -m benchmarks.chaos $(ARGS)

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
