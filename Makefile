# Each target sets up what it needs in .venv, at the versions in requirements.lock. It takes Python 3.15 or later.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint requirements.lock

.PHONY: demo test lint install lock

demo: install
	$(BIN)/python train.py model=attconvbilstm

# One thread a worker: torch slows down many times over when its threads compete for cores.
test: $(VENV)/.dev
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -q -n auto --maxprocesses 8 $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(VENV)/.runtime

# Records what is installed. Torch's build tag and its CUDA libraries differ by platform, so they are left out.
lock:
	echo "# The versions that the tests pass with, as pip constraints. Written by 'make lock'." > requirements.lock
	$(BIN)/python -m pip freeze --exclude-editable --exclude reasoner \
		| sed -E -e 's/\+[a-z0-9.]+$$//' -e '/^(nvidia-|cuda-|triton)/d' >> requirements.lock

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runtime: pyproject.toml requirements.lock | $(BIN)/python
	@echo "Installing into $(VENV), which takes a few minutes the first time"
	$(INSTALL) --editable .
	touch $@

$(VENV)/.dev: $(VENV)/.runtime
	$(INSTALL) --editable ".[dev]"
	touch $@
