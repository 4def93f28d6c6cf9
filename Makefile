VENV ?= .venv
BIN := $(abspath $(VENV))/bin
NATIVE := $(wildcard csrc/*.?pp csrc/*/*.?pp)

# The Python that .python-version names, or else any that is new enough. Each is also tried from
# outside this folder, since pyenv runs none here if it lacks the named one.
PROBE := import sys; sys.version_info >= (3, 14) or exit(1); print(sys._base_executable)
ifndef PYTHON
PYTHON := $(shell for python in python$$(cat .python-version) python3 python3.15; do \
	for folder in . /; do (cd $$folder && $$python -c '$(PROBE)' 2> /dev/null) && exit; done; done)
endif

# .venv is made again if it holds another Python. An environment that VENV names is never cleared.
version = $(shell $(1) -c 'import sys; print(sys.version_info[:2])' 2> /dev/null)
ifeq ($(VENV),.venv)
CLEAR := --clear
ifneq ($(call version,$(BIN)/python),$(call version,$(or $(PYTHON),$(BIN)/python)))
.PHONY: $(VENV)/pyvenv.cfg
endif
endif

.PHONY: demo test lint sanitize packages format clean

demo: $(VENV)/.installed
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

$(VENV)/pyvenv.cfg:
	$(or $(PYTHON),$(error igmc needs Python 3.14 or later: name one with PYTHON=)) -m venv $(CLEAR) $(VENV)

SOURCES := $(VENV)/pyvenv.cfg pyproject.toml setup.py CMakeLists.txt $(NATIVE)

$(VENV)/.installed: $(SOURCES)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: $(SOURCES)
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $(VENV)/.installed $@
