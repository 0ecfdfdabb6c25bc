# Each target installs what it needs into .venv. ARGS goes to the target's program:
#   make test ARGS="-k conv"
#   make bench-models ARGS="--models det rec --threads 1"
#   make bench-ocr OCR_ARGS="--pages 4"

PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip --quiet --disable-pip-version-check
ONEDNN := .cache/onednn
# These wait for real Paddle to save and run a model of each operator.
OPERATOR_TESTS := tests/operators tests/paddle/test_samples_static.py

.PHONY: demo test test-operators test-models test-clients test-onnx test-tensorrt test-onednn test-lite test-arm test-c test-windows test-production lint
.PHONY: finetune test-training conformance bench bench-peers bench-models bench-precision bench-c bench-eager bench-training bench-ocr bench-large bench-windows bench-onnx
# Two pips must not write to one environment at once.
.NOTPARALLEL:

demo: $(VENV)/.has-oarlock
	$(BIN)/python examples/digits/demo.py $(ARGS)

finetune: $(VENV)/.has-oarlock
	$(BIN)/python -m modelzoo.finetuning --output build/finetuned $(ARGS)

test: $(VENV)/.has-test
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(OPERATOR_TESTS:%=--ignore=%) $(ARGS)

test-operators: $(VENV)/.has-test
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile $(OPERATOR_TESTS) $(ARGS)

test-models: $(VENV)/.has-test
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile tests/whole_product/slow_models $(ARGS)

test-clients: $(VENV)/.has-test
	$(BIN)/python -m pytest tests/whole_product/clients $(ARGS)

# PADDLEOCR_SOURCE is a checkout of PaddleOCR's repository.
test-training: $(VENV)/.has-test
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile tests/whole_product/training $(ARGS)

test-onnx: $(VENV)/.has-test
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile tests/onnx_operators tests/whole_product/onnx_models $(ARGS)

test-tensorrt: $(VENV)/.has-test $(VENV)/.has-tensorrt
	$(BIN)/python -m pytest tests/backends/tensorrt $(ARGS)

# conda-forge's build needs its own libstdc++, which must be found before NumPy loads the system's.
test-onednn: $(VENV)/.has-test $(ONEDNN)/lib/libdnnl.so.3
	LD_LIBRARY_PATH=$(abspath $(ONEDNN))/lib $(BIN)/python -m pytest tests/backends/onednn $(ARGS)

test-lite: $(VENV)/.has-test $(VENV)/.has-conda
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile tests/formats/lite_from_opt $(ARGS)

test-arm: $(VENV)/.has-test
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile tests/backends/cpu/arm $(ARGS)

test-c: $(VENV)/.has-test
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile tests/backends/c_library $(ARGS)

# The first line sets up Wine and a Python for Windows, if that is still to do.
test-windows: $(VENV)/.has-test $(VENV)/.has-conda
	$(BIN)/python -m modelzoo.wine --version
	$(BIN)/python -m pytest --numprocesses 3 --maxschedchunk 1 tests/whole_product/windows $(ARGS)

test-production: $(VENV)/.has-test $(VENV)/.has-conda
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile tests/whole_product/production $(ARGS)

# PADDLE_TESTS is the `test` folder of Paddle's repository.
conformance: $(VENV)/.has-test
	$(BIN)/python -m conformance.examples
	$(if $(PADDLE_TESTS),$(BIN)/python -m conformance.test_files $(PADDLE_TESTS) $(ARGS))

lint: $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: bench-models bench-precision bench-c bench-eager bench-training bench-ocr bench-large bench-onnx

# Adds MNN and ncnn to the races that follow.
bench-peers: $(VENV)/.has-peers

bench-onnx: $(VENV)/.has-bench
	$(BIN)/python -m benchmarks.onnx_models

bench-large: $(VENV)/.has-bench
	$(BIN)/python -m benchmarks.large_models

bench-windows: $(VENV)/.has-test $(VENV)/.has-conda
	$(BIN)/python -m benchmarks.windows $(ARGS)

bench-ocr: $(VENV)/.has-bench
	$(BIN)/python -m benchmarks.ocr $(OCR_ARGS)

bench-training: $(VENV)/.has-test
	$(BIN)/python -m benchmarks.training $(TRAINING_ARGS)

bench-eager: $(VENV)/.has-bench
	$(BIN)/python -m benchmarks.eager
	$(BIN)/python -m benchmarks.eager_ocr

bench-models: $(VENV)/.has-bench
	$(BIN)/python -m benchmarks.race $(ARGS)

bench-precision: $(VENV)/.has-bench
	$(BIN)/python -m benchmarks.precision $(PRECISION_ARGS)

bench-c: $(VENV)/.has-bench
	$(BIN)/python -m benchmarks.c_library

$(ONEDNN)/lib/libdnnl.so.3: | $(VENV)/.has-conda
	$(BIN)/python scripts/install_onednn.py $(ONEDNN)

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-oarlock: pyproject.toml | $(BIN)/pip
	$(PIP) install --editable .
	@touch $@

$(addprefix $(VENV)/.has-,test lint tensorrt conda peers): $(VENV)/.has-%: pyproject.toml | $(BIN)/pip
	$(PIP) install --editable ".[$*]"
	@touch $@

# OpenVINO works without its telemetry package, which would report each import.
$(VENV)/.has-bench: pyproject.toml | $(BIN)/pip
	$(PIP) install --editable ".[bench]"
	$(PIP) uninstall --yes openvino-telemetry
	@touch $@
