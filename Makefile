PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test lint docs reference bundles

demo: $(VENV)/.has-lab
	$(BIN)/rashowidgets demo $(ARGS)

test: $(VENV)/.has-test
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadgroup $(ARGS)

lint: $(VENV)/.has-test $(VENV)/.has-lint js/node_modules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m tools.reference --check
	cd js && npm run typecheck && npm run lint

docs: $(VENV)/.has-docs
	$(BIN)/sphinx-build --quiet --fresh-env --fail-on-warning docs docs/_build

reference: $(VENV)/.has-test $(VENV)/.has-lint
	$(BIN)/python -m tools.reference

bundles: js/node_modules
	cd js && npm run build

js/node_modules: js/package-lock.json
	cd js && npm ci
	touch $@

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or newer is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
