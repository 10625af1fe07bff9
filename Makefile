# Everything here works on a machine without ROS, in an environment of its own.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check
# A sourced ROS distribution would mix with the environment's own.
unexport PYTHONPATH AMENT_PREFIX_PATH ROS_DISTRO

.PHONY: demo test lint reference

demo: $(VENV)/.demo
	$(BIN)/pursuit demo --out demo/$$(date +%Y%m%d-%H%M%S)

test: lint
	$(BIN)/pytest

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

reference: $(VENV)/.demo
	$(BIN)/python tools/write_reference.py

$(VENV)/.demo: setup.py requirements.txt constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(PIP) --constraint constraints.txt --editable '.[ros]'
	touch $@

$(VENV)/.test: $(VENV)/.demo
	$(PIP) --constraint constraints.txt --editable '.[ros,train,cluster,test]' ruff mypy import-linter types-PyYAML types-tqdm
	touch $@
