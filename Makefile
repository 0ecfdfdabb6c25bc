# Each target installs what it needs into .venv. ARGS goes to the target's program:
#   make test ARGS="-k conv"
#   make bench-models ARGS="--models det rec --threads 1"
#   make bench-ocr OCR_ARGS="--pages 4"

PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip --quiet --disable-pip-version-check

.PHONY: demo test test-models test-clients test-tensorrt lint bench bench-models bench-eager bench-ocr
# Two pips must not write to one environment at once.
.NOTPARALLEL:

demo: $(VENV)/.has-oarlock
	$(BIN)/python examples/digits/demo.py $(ARGS)

test: $(VENV)/.has-test
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

test-models: $(VENV)/.has-test
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile tests/slow $(ARGS)

test-clients: $(VENV)/.has-test
	$(BIN)/python -m pytest tests/clients $(ARGS)

test-tensorrt: $(VENV)/.has-test $(VENV)/.has-tensorrt
	$(BIN)/python -m pytest tests/tensorrt $(ARGS)

lint: $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: bench-models bench-eager bench-ocr

bench-ocr: $(VENV)/.has-bench
	$(BIN)/python -m benchmarks.ocr $(OCR_ARGS)

bench-eager: $(VENV)/.has-bench
	$(BIN)/python -m benchmarks.eager

bench-models: $(VENV)/.has-bench
	$(BIN)/python -m benchmarks.race $(ARGS)

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-oarlock: pyproject.toml | $(BIN)/pip
	$(PIP) install --editable .
	@touch $@

$(VENV)/.has-test $(VENV)/.has-lint $(VENV)/.has-tensorrt: $(VENV)/.has-%: pyproject.toml | $(BIN)/pip
	$(PIP) install --editable ".[$*]"
	@touch $@

# OpenVINO works without its telemetry package, which would report each import.
$(VENV)/.has-bench: pyproject.toml | $(BIN)/pip
	$(PIP) install --editable ".[bench]"
	$(PIP) uninstall --yes openvino-telemetry
	@touch $@
