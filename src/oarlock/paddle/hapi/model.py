"""A network with its optimizer, loss and metrics, and the loops that train and run it."""

import inspect
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from oarlock.errors import ArgumentTypeError, OperandError, StateError, UnsupportedError
from oarlock.paddle import jit
from oarlock.paddle.amp import GradScaler, auto_cast
from oarlock.paddle.autograd import no_grad
from oarlock.paddle.core.conversion import to_tensor
from oarlock.paddle.core.dispatch import RECORDER
from oarlock.paddle.core.structures import listed
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.hapi.callbacks import EarlyStopping
from oarlock.paddle.hapi.checkpoints import load_checkpoint, save_checkpoint
from oarlock.paddle.hapi.loops import Callbacks, Logs, Loop, as_batches, length_of
from oarlock.paddle.hapi.model_summary import summary
from oarlock.paddle.io.samplers import checked_count
from oarlock.paddle.metric import Metric
from oarlock.paddle.nn.functional.arguments import require_choice
from oarlock.paddle.nn.layer.layers import Layer
from oarlock.paddle.optimizer.optimizer import Optimizer
from oarlock.paddle.static.files import Prefix
from oarlock.paddle.static.inputs import InputSpec

Specs = InputSpec | Sequence[InputSpec] | Mapping[str, InputSpec] | None


class Model:
    """A batch's first fields are the network's inputs, and the rest its labels.

    There is an input for each of `inputs`, or else for each positional parameter of the network's `forward`.
    """

    def __init__(self, network: Layer, inputs: Specs = None, labels: Specs = None) -> None:
        if RECORDER.get() is not None:
            raise UnsupportedError("Model works in eager mode only; call paddle.disable_static() first")
        self.network, self.mode, self.stop_training = network, "train", False
        parameters = inspect.signature(network.forward).parameters.values()
        self._input_names = [one.name for one in parameters if one.kind <= one.POSITIONAL_OR_KEYWORD] or ["x"]
        if isinstance(inputs, Mapping):
            if missing := [name for name in self._input_names if name not in inputs]:
                raise OperandError(f"Model: `inputs` has no entry for {missing[0]!r}, a parameter of `forward`")
            inputs = [inputs[name] for name in self._input_names]
        self._inputs, self._labels = listed(inputs), listed(labels)
        if not all(isinstance(spec, InputSpec) for spec in self._inputs + self._labels):
            raise ArgumentTypeError("Model: inputs and labels are InputSpecs, or lists of them")
        self._input_count = len(self._inputs or self._input_names)
        self._first_inputs: list[InputSpec] = []
        Model.prepare(self)

    def prepare(
        self,
        optimizer: Optimizer | None = None,
        loss: Callable[..., Any] | None = None,
        metrics: Metric | Sequence[Metric] | None = None,
        amp_configs: str | Mapping[str, Any] | None = None,
    ) -> None:
        """`amp_configs` is a level, or options of `auto_cast` and `GradScaler`. It means float16, as in Paddle."""
        if loss is not None and not callable(loss):
            raise ArgumentTypeError(f"Model.prepare: the loss is a layer or a function, not {type(loss).__name__}")
        if not all(isinstance(metric, Metric) for metric in listed(metrics)):
            raise ArgumentTypeError("Model.prepare: each metric must be a paddle.metric.Metric")
        options = dict(amp_configs) if isinstance(amp_configs, Mapping) else {"level": amp_configs}
        level = options.pop("level", "O1" if options else None) or "O0"
        require_choice(level, ("O0", "O1", "O2"), "the level of amp_configs")
        lists = {name: options.pop(name, None) for name in ("custom_white_list", "custom_black_list")}
        self._scaler = GradScaler(level != "O0", **options)
        self._casting: dict[str, Any] = {"enable": level != "O0", "level": level, **lists}
        self._optimizer, self._loss, self._metrics = optimizer, loss, listed(metrics)

    def parameters(self, *args: Any, **kwargs: Any) -> list[Any]:
        return self.network.parameters(*args, **kwargs)

    def train_batch(self, inputs: Any, labels: Any = None, update: bool = True) -> Any:
        """Gives the losses, and with metrics their values too. Without `update`, the gradients add up."""
        if self._optimizer is None or self._loss is None:
            raise StateError("training needs an optimizer and a loss; pass them to Model.prepare first")
        with auto_cast(**self._casting):
            outputs = self._forward("train", inputs)
        operands = [*outputs, *map(to_tensor, listed(labels))]
        losses = listed(self._loss(*operands))
        self._scaler.scale(total := sum(losses[1:], losses[0])).backward()
        if update:
            self._scaler.minimize(self._optimizer, total)
            self.network.clear_gradients()
        return self._measured(losses, operands)

    def eval_batch(self, inputs: Any, labels: Any = None) -> Any:
        with no_grad():
            operands = [*self._forward("eval", inputs), *map(to_tensor, listed(labels))]
            return self._measured([] if self._loss is None else listed(self._loss(*operands)), operands)

    def predict_batch(self, inputs: Any) -> list[Any]:
        with no_grad():
            return [output.numpy() for output in self._forward("test", inputs)]

    def _forward(self, mode: str, inputs: Any) -> list[Tensor]:
        self.mode = mode
        (self.network.train if mode == "train" else self.network.eval)()
        tensors = list(map(to_tensor, listed(inputs)))
        self._first_inputs = self._first_inputs or list(map(InputSpec.from_tensor, tensors, self._input_names))
        return listed(self.network(*tensors))

    def _measured(self, losses: list[Tensor], operands: list[Tensor]) -> Any:
        arrays = [loss.numpy() for loss in losses]
        values = [metric.update(*map(np.array, listed(metric.compute(*operands)))) for metric in self._metrics]
        return (arrays, values) if arrays and values else arrays or values

    def fit(
        self,
        train_data: Any = None,
        eval_data: Any = None,
        batch_size: int | Sequence[int] = 1,
        epochs: int = 1,
        eval_freq: int = 1,
        log_freq: int = 10,
        save_dir: Prefix | None = None,
        save_freq: int = 1,
        verbose: int = 2,
        drop_last: bool = False,
        shuffle: bool = True,
        num_workers: int = 0,
        callbacks: Callbacks = None,
        accumulate_grad_batches: int = 1,
        num_iters: int | None = None,
    ) -> None:
        """`batch_size` may be a pair, whose second is for `eval_data`. `num_iters` steps take the place of `epochs`."""
        if isinstance(batch_size, Sequence) and len(batch_size) != 2:
            raise OperandError(f"Model.fit: batch_size is a number or a pair, not {batch_size!r}")
        train_size, eval_size = batch_size if isinstance(batch_size, Sequence) else (batch_size, batch_size)
        batches = as_batches(train_data, train_size, num_workers, shuffle, drop_last)
        eval_batches = None if eval_data is None else as_batches(eval_data, eval_size, num_workers)
        for name, count in ("eval_freq", eval_freq), ("accumulate_grad_batches", accumulate_grad_batches):
            checked_count(self, name, count)
        length = length_of(batches)
        steps, steps_left = self._step_count(batches, num_iters), num_iters
        epochs = -(-num_iters // length) if num_iters and length else checked_count(self, "epochs", epochs)
        loop = Loop(callbacks, log_freq, verbose, save_freq, save_dir)
        loop.introduce(self, self._metrics_name(), epochs, steps)
        if eval_batches is None and loop.has(EarlyStopping):
            warnings.warn("EarlyStopping has no effect without eval_data", stacklevel=2)

        def train_on(step: int, fields: list[Any]) -> Logs:
            update = (step + 1) % accumulate_grad_batches == 0 or step + 1 == length
            return self._logged(self.train_batch(fields[: self._input_count], fields[self._input_count :], update))

        self.stop_training = False
        loop.tell("on_train_begin", None)
        for epoch in range(epochs):
            loop.tell("on_epoch_begin", epoch, None)
            logs = self._measured_pass(loop, "train", batches, steps_left, train_on)
            steps_left = steps_left and steps_left - logs["step"] - 1
            loop.tell("on_epoch_end", epoch, logs)
            if eval_batches is not None and epoch % eval_freq == 0:
                logs = self._evaluate(loop, eval_batches, None)
            if self.stop_training or steps_left == 0:
                break
        loop.tell("on_train_end", logs)

    def evaluate(
        self,
        eval_data: Any,
        batch_size: int = 1,
        log_freq: int = 10,
        verbose: int = 2,
        num_workers: int = 0,
        callbacks: Callbacks = None,
        num_iters: int | None = None,
    ) -> dict[str, Any]:
        """As in Paddle, the metrics cover all batches, but the loss is that of the last."""
        loop = Loop(callbacks, log_freq, verbose)
        loop.introduce(self, self._metrics_name())
        logs = self._evaluate(loop, as_batches(eval_data, batch_size, num_workers), num_iters)
        return {name: logs[name] for name in self._metrics_name()}

    def _evaluate(self, loop: Loop, batches: Iterable[Any], most: int | None) -> Logs:
        def evaluate_on(step: int, fields: list[Any]) -> Logs:
            return self._logged(self.eval_batch(fields[: self._input_count], fields[self._input_count :]))

        loop.tell("on_eval_begin", {"steps": self._step_count(batches, most), "metrics": self._metrics_name()})
        logs = self._measured_pass(loop, "eval", batches, most, evaluate_on)
        loop.tell("on_eval_end", logs)
        return logs

    def predict(
        self,
        test_data: Any,
        batch_size: int = 1,
        num_workers: int = 0,
        stack_outputs: bool = False,
        verbose: int = 1,
        callbacks: Callbacks = None,
    ) -> list[Any]:
        """For each output of the network: an array for each batch, or with `stack_outputs` their `np.vstack`."""
        batches, results = as_batches(test_data, batch_size, num_workers), []

        def predict_on(step: int, fields: list[Any]) -> Logs:
            results.append(self.predict_batch(fields[: self._input_count]))
            return {}

        loop = Loop(callbacks, 2, verbose)
        loop.introduce(self, [])
        loop.tell("on_predict_begin", {"steps": length_of(batches)})
        loop.tell("on_predict_end", loop.run_pass("predict", batches, None, predict_on))
        return [np.vstack(arrays) if stack_outputs else arrays for arrays in zip(*results, strict=True)]

    def _step_count(self, batches: Iterable[Any], most: int | None) -> int | None:
        length = length_of(batches)
        most = length if most is None else checked_count(self, "num_iters", most)
        return min(length, most) if length and most else None

    def _measured_pass(
        self, loop: Loop, mode: str, batches: Iterable[Any], most: int | None, run_batch: Callable[..., Logs]
    ) -> Logs:
        self._reset_metrics()
        try:
            return loop.run_pass(mode, batches, most, run_batch)
        finally:
            self._reset_metrics()

    def _reset_metrics(self) -> None:
        for metric in self._metrics:
            metric.reset()

    def _metrics_name(self) -> list[str]:
        names = [name for metric in self._metrics for name in listed(metric.name())]
        return names if self._loss is None else ["loss", *names]

    def _logged(self, measured: Any) -> Logs:
        values = [value for metric in self._metrics for value in listed(metric.accumulate())]
        if self._loss is not None:
            losses = measured[0] if self._metrics else measured
            if any(np.size(loss) != 1 for loss in losses):
                raise OperandError(f"a loss must be one number, but the shapes are {list(map(np.shape, losses))}")
            values.insert(0, [float(np.ravel(loss)[0]) for loss in losses])
        return dict(zip(self._metrics_name(), values, strict=True))

    def save(self, path: Prefix, training: bool = True) -> None:
        """Writes a checkpoint, or else an inference model as `jit.save` does. `path` lacks the files' suffixes."""
        if training:
            save_checkpoint(path, self.network, self._optimizer)
            return
        specs = self._input_specs("an inference model")
        if not self._inputs:
            shapes = [list(spec.shape) for spec in specs]
            warnings.warn(f"the model is saved for the first batch's shapes, {shapes}; give it `inputs`", stacklevel=2)
        jit.save(self.network, path, specs)

    def load(self, path: Prefix, skip_mismatch: bool = False, reset_optimizer: bool = False) -> None:
        load_checkpoint(path, self.network, None if reset_optimizer else self._optimizer, skip_mismatch)

    def summary(self, input_size: Any = None, dtype: Any = None) -> dict[str, int]:
        return summary(self.network, self._input_specs("a summary") if input_size is None else input_size, dtype)

    def _input_specs(self, purpose: str) -> list[InputSpec]:
        if not (specs := self._inputs or self._first_inputs):
            raise StateError(f"{purpose} needs the inputs' shapes; give the Model `inputs`, or run a batch first")
        return specs
