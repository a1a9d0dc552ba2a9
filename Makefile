# Needs only Python 3.11+, make and a C compiler. Everything is installed inside this folder.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PINS ?= constraints.txt
UV_INSTALL := $(BIN)/uv pip install --quiet --system-certs --python $(VENV) --compile-bytecode \
	--constraint $(PINS) --build-constraint $(PINS)
SOURCES := core plugins proto workers services
BUILD_INPUTS := pyproject.toml $(PINS) CMakeLists.txt \
	$(shell find $(SOURCES) -name '*.pyx' -o -name '*.pxd' -o -name '*.h')
JOBS ?= 2
# The tests start hundreds of processes, which would each compile what they import.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint wheel deep lowest sanitize bench install develop

demo: install ## Label some photographs through the embedded service; IMAGES=folder for yours
	$(BIN)/python scripts/demo.py $(if $(IMAGES),"$(IMAGES)")

test: develop ## Run the tests, on real Redis and MinIO; ARGS=tests/core for some
	$(BIN)/python -m pytest --numprocesses $(JOBS) --dist loadfile $(ARGS)

lint: develop ## Style, types, layers and generated code
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/python scripts/check_layers.py
	$(BIN)/python proto/generate.py --check

wheel: develop ## Install from the sdist, the wheel and git, and run outside the checkout
	$(BIN)/python -m pytest tests/installs $(ARGS)

deep: $(BIN)/uv ## Add PyTorch, for `--features dinov2` and its tests
	$(BIN)/python -m pip install --quiet --no-compile --constraint $(PINS) torch transformers

lowest: build/floors.txt ## Run the tests on the oldest releases that pyproject.toml allows
	$(MAKE) test VENV=.venv-lowest PINS=$<

# Tests that cap a process's memory leave the sanitizer no room.
sanitize: ## Run the native modules' tests under AddressSanitizer; needs Linux and GCC
	CFLAGS="-fsanitize=address -g" SKBUILD_INSTALL_STRIP=false $(MAKE) develop VENV=.venv-sanitize
	LD_PRELOAD="$$(gcc -print-file-name=libasan.so) $$(gcc -print-file-name=libstdc++.so)" \
		ASAN_OPTIONS=detect_leaks=0 .venv-sanitize/bin/python -m pytest --capture=sys \
		-k "not refused_cheaply" \
		$(or $(ARGS),tests/plugins/samplers tests/core/test_discover_images.py tests/text)

bench: develop deep ## Measure against the peers; needs MOTTLE_DATA; ONLY=name for one
	$(UV_INSTALL) --group bench
	$(BIN)/python -m benchmarks $(ONLY)

install: $(VENV)/installed ## Put `mottle` into .venv/bin

develop: $(VENV)/installed-dev ## Add the tools for tests and lint

build/floors.txt: pyproject.toml
	mkdir -p build
	grep -oE '"[a-z][][a-z0-9-]*>=[0-9.]+' $< | sed -E 's/"//; s/\[.*\]//; s/>=/==/' > $@

$(BIN)/uv:
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt uv

$(VENV)/installed: $(BUILD_INPUTS) | $(BIN)/uv
	@echo "Installing Mottle into $(VENV); compiling takes a minute or two."
	$(UV_INSTALL) --reinstall-package mottle --editable .
	$(BIN)/python -m compileall -q $(SOURCES)
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(UV_INSTALL) --group test --group lint
	touch $@
