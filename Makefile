# Needs only Python 3.11+, make and a C compiler. Everything is installed inside this folder.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
BUILD_INPUTS := pyproject.toml constraints.txt CMakeLists.txt \
	$(shell find plugins -name '*.pyx' -o -name '*.pxd' -o -name '*.h')

.PHONY: demo test lint wheel bench

demo: .venv/installed ## Label some photographs through the embedded service; IMAGES=folder for yours
	$(BIN)/python scripts/demo.py $(if $(IMAGES),"$(IMAGES)")

test: .venv/installed-dev ## Run the tests, on real Redis and MinIO
	$(BIN)/python -m pytest $(ARGS)

lint: .venv/installed-dev ## Style, types, layers and generated code
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/python scripts/check_layers.py
	$(BIN)/python proto/generate.py --check

wheel: .venv/installed-dev ## Build the wheel from the sdist, and run it outside the checkout
	$(BIN)/python scripts/check_wheel.py

bench: .venv/installed-dev ## Measure against the peers; needs MOTTLE_DATA
	$(INSTALL) --group bench
	$(BIN)/python -m benchmarks $(ONLY)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: $(BUILD_INPUTS) | $(BIN)/python
	$(INSTALL) 'pip>=25.1'
	$(INSTALL) --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) --group test --group lint
	touch $@
