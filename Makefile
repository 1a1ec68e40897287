PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin

.PHONY: demo test lint bench hosts

$(VENV)/.product: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m ensurepip >/dev/null
	$(BIN)/python -m pip install -qq --constraint constraints.txt --editable .
	touch $@

$(VENV)/.dev: $(VENV)/.product requirements-dev.txt
	$(BIN)/python -m pip install -qq --constraint constraints.txt --requirement requirements-dev.txt
	touch $@

demo: $(VENV)/.product
	$(BIN)/python examples/demo.py out/demo

test: $(VENV)/.dev
	$(BIN)/pytest --numprocesses auto -ra

# The tests of `guard`, the plugin and `review --with claude` run these copies against a mock, and
# skip without them.
hosts:
	npm install --silent --prefix out/hosts @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3

# mypy and import-linter find a package by its folder's name, which a checkout's is not.
lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	scratch=$$(mktemp -d) && trap 'rm -r "$$scratch"' EXIT && cd "$$scratch" \
	&& ln -s "$(CURDIR)" rundebug \
	&& $(BIN)/mypy --config-file rundebug/pyproject.toml --cache-dir "$(CURDIR)/.mypy_cache" -p rundebug \
	&& $(BIN)/lint-imports rundebug/pyproject.toml --no-cache

bench: $(VENV)/.dev
	$(BIN)/python benchmarks/speed.py $(SESSION)
