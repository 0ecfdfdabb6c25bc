"""A stand-in for TensorRT's runtime, on the fake driver. The builder stays real, and ONNX Runtime does the work."""

import ctypes
from types import SimpleNamespace

import numpy as np
import onnxruntime
import tensorrt_rtx

from tests.cuda import fake_driver

DTYPES = {"tensor(float)": "float32", "tensor(double)": "float64"}


def onnx_session(onnx):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return onnxruntime.InferenceSession(onnx, options, ["CPUExecutionProvider"])


class Engine:
    def __init__(self, gpu, blueprint):
        assert gpu.stack()
        self._gpu, self._blueprint, self._session = gpu, blueprint, onnx_session(blueprint.onnx)
        self._inputs = {
            tensor.name: DTYPES.get(tensor.type, tensor.type[len("tensor(") : -1])
            for tensor in self._session.get_inputs()
        }
        self._outputs = [tensor.name for tensor in self._session.get_outputs()]

    @property
    def num_io_tensors(self):
        return len(self._inputs) + len(self._outputs)

    def get_tensor_name(self, index):
        return [*self._inputs, *self._outputs][index]

    def get_tensor_mode(self, name):
        return tensorrt_rtx.TensorIOMode.INPUT if name in self._inputs else tensorrt_rtx.TensorIOMode.OUTPUT

    def get_tensor_location(self, name):
        places = tensorrt_rtx.TensorLocation
        return places.HOST if name in self._blueprint.values else places.DEVICE

    def create_execution_context(self):
        return Context(self)


class Context:
    def __init__(self, engine):
        self._engine, self._shapes, self._addresses = engine, {}, {}

    def set_input_shape(self, name, shape):
        self._shapes[name] = shape
        low, _, high = self._engine._blueprint.shapes[name]
        return all(a <= size <= b for a, size, b in zip(low, shape, high, strict=True))

    def set_tensor_address(self, name, address):
        self._addresses[name] = address
        return (address in self._engine._gpu.allocated) != (name in self._engine._blueprint.values)

    def get_tensor_shape(self, name):
        """Only the host's tensors have their values yet."""
        feeds = {
            key: array if key in self._engine._blueprint.values else np.zeros_like(array)
            for key, array in self._feeds().items()
        }
        return tensorrt_rtx.Dims(self._engine._session.run([name], feeds)[0].shape)

    def execute_async_v3(self, stream):
        def work():
            for name, result in zip(self._engine._outputs, self._engine._session.run(None, self._feeds()), strict=True):
                self._engine._gpu.memory.view(self._addresses[name], result.nbytes)[:] = result.ravel().view(np.uint8)

        assert self._engine._gpu.stack()
        self._engine._gpu.enqueue(stream, work)
        return len(self._addresses) == self._engine.num_io_tensors

    def _feeds(self):
        feeds = {name: np.empty(self._shapes[name], dtype) for name, dtype in self._engine._inputs.items()}
        for name, array in feeds.items():
            address = self._addresses[name]
            if address in self._engine._gpu.allocated:
                address = self._engine._gpu.memory.view(address, array.nbytes).ctypes.data
            ctypes.memmove(array.ctypes.data, address, array.nbytes)
        return feeds


def install(monkeypatch):
    """Returns the driver."""
    from oarlock.backends.tensorrt import building, executable

    gpu, blueprints = fake_driver.install(monkeypatch), {}

    def plan_for(blueprint):
        plan = building.plan_for(blueprint)
        blueprints[plan.tobytes()] = blueprint
        return plan

    runtime = SimpleNamespace(deserialize_cuda_engine=lambda plan: Engine(gpu, blueprints[bytes(plan)]))
    monkeypatch.setattr(executable, "plan_for", plan_for)
    monkeypatch.setattr(tensorrt_rtx, "Runtime", lambda logger: runtime)
    return gpu
