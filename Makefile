PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Where the system allows it, tests and benchmarks run in a network that has only loopback.
FENCE = $(shell sh tests/support/loopback-only true 2>/dev/null && echo sh tests/support/loopback-only)
FRAMEWORKS := torch==2.13.0 tensorflow-cpu==2.22.0 jax==0.10.2 \
	lightning==2.6.6 transformers==5.27.1 accelerate==1.16.0
PYTHONS ?= 3.10 3.13
SDKS ?= oldest newest
SDK_TESTS ?= tests/test_submit_azure.py tests/test_python_api.py tests/test_pipelines.py \
	tests/test_life.py
NODE_PARTS := tests/support/node_modules/.installed

.PHONY: demo test test-live test-installs test-sdks frameworks node-parts lint docs bench bench-envs

demo: $(VENV)/.installed
	@PATH="$(abspath $(BIN)):$$PATH" sh samples/misspelt-flag/demo.sh

# Tests start amlio hundreds of times, also where Python is told to keep no bytecode.
test: $(VENV)/.installed-dev $(NODE_PARTS)
	$(BIN)/python -m compileall -q amlio
	$(FENCE) $(BIN)/python -m pytest -n auto --maxprocesses 8 $(ARGS)

test-live: $(VENV)/.installed-dev
	$(BIN)/python -m pytest -m live tests/live $(ARGS)

test-installs: $(VENV)/.installed-dev
	$(BIN)/python tests/installs.py $(PYTHONS)

test-sdks: $(VENV)/.installed-dev $(NODE_PARTS)
	FENCE="$(FENCE)" SDKS="$(SDKS)" $(BIN)/python tests/sdks.py $(SDK_TESTS) $(ARGS)

frameworks: $(VENV)/.installed-dev
	$(BIN)/python -m pip install --quiet -c constraints.txt $(FRAMEWORKS)

node-parts: $(NODE_PARTS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: $(VENV)/.installed-dev
	$(BIN)/python -m docs.generate

# litdata and Streaming would bring torchvision, and with it another PyTorch.
bench: frameworks $(NODE_PARTS)
	$(BIN)/python -m pip install --quiet -c constraints.txt -r benchmarks/requirements.txt
	$(BIN)/python -m pip install --quiet --no-deps litdata==0.2.76 streaming-community==0.14.2
	$(FENCE) $(BIN)/python -m benchmarks $(ARGS)

bench-envs: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks environments

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e .
	touch $@

$(VENV)/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -c constraints.txt \
		-e ".[dev,all]"
	touch $@ $(VENV)/.installed

$(NODE_PARTS): tests/support/package.json
	@if command -v npm >/dev/null; then \
		cd tests/support && \
		npm install --no-package-lock --ignore-scripts --no-audit --no-fund --loglevel=error && \
		touch node_modules/.installed; \
	else echo "Without Node.js and npm, the tests that need Azurite are skipped."; fi
