PYTHON ?= $(if $(filter Windows_NT,$(OS)),python,python3)
VENV ?= .venv
EXTRAS ?= test
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
READY := $(VENV)/.installed-$(EXTRAS)

.PHONY: demo test lint signatures

demo: $(READY)
	$(BIN)/python -m svmbench report=true

test: $(READY)
	$(BIN)/python -m pytest -q -n 2 --dist loadfile

# List anew what the build compiles: all that the tests use.
signatures: $(READY)
	$(BIN)/python -m pytest -q -n 2 --dist loadfile --new-signatures

lint: $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(VENV)/.installed-%: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	@echo Installing and compiling, which takes about two minutes.
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
