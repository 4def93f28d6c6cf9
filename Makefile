PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
INSTALLED := $(VENV)/.installed
NATIVE := $(wildcard csrc/*.?pp csrc/*/*.?pp)

.PHONY: demo test lint sanitize packages format clean

demo: $(INSTALLED)
	$(BIN)/igmc demo

test: $(VENV)/.installed-dev
	$(BIN)/pytest

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(NATIVE) tests/native/*.cpp

format: $(VENV)/.installed-dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(NATIVE) tests/native/*.cpp

# For a longer fuzzing run: make sanitize ROUNDS=2000 SEED=1
ROUNDS ?= 10
SEED ?= 0
sanitize: sanitize-address,undefined sanitize-thread

sanitize-%: $(VENV)/.installed-dev
	$(BIN)/cmake -S . -B build/$* -DIGMC_SANITIZE=$*
	$(BIN)/cmake --build build/$* --parallel 2
	setarch -R build/$*/native_checks $(ROUNDS) $(SEED)  # TSan needs a plain address layout

packages: $(VENV)/.installed-dev
	bash tests/check_packages.sh $(BIN)/python

clean:
	rm -rf build dist *.egg-info igmc/*.so $(VENV)/.installed*

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# The development environment pins torch. pyproject.toml keeps a range.
$(INSTALLED): pyproject.toml setup.py CMakeLists.txt $(NATIVE) | $(BIN)/python
	$(BIN)/pip install --quiet torch==2.13.0 --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml setup.py CMakeLists.txt $(NATIVE) | $(BIN)/python
	$(BIN)/pip install --quiet torch==2.13.0 --editable ".[dev]"
	touch $(INSTALLED) $@
