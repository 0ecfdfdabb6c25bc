"""What all optimizers share: parameter groups, decay, clipping, the learning rate and the saved state."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from oarlock.errors import ArgumentTypeError, OperandError, StateError, UnsupportedError
from oarlock.ir import Array
from oarlock.paddle.core.dispatch import RECORDER
from oarlock.paddle.core.mutation import writable_array
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.optimizer.lr import LambdaDecay, LRScheduler
from oarlock.paddle.optimizer.state import OptimizerState, Slots
from oarlock.paddle.regularizer import L2Decay, WeightDecayRegularizer
from oarlock.paddle.static.recorder import active_recorder
from oarlock.paddle.static.training import append_step

Rate: TypeAlias = float | LRScheduler
Parameters: TypeAlias = Iterable[Tensor] | Iterable[Mapping[str, Any]] | None
Decay: TypeAlias = float | WeightDecayRegularizer | None
Pairs: TypeAlias = list[tuple[Tensor, Tensor]]
Clip: TypeAlias = Callable[[Pairs], Pairs] | None
# A group's parameters under "params", and the settings that hold for them.
Group: TypeAlias = dict[str, Any]


class Optimizer:
    """A subclass gives `_initial_slots` and `_update`, and passes its own settings on by keyword.

    `parameters` may be a list of dicts, each with "params" and any settings of its own. There, as in Paddle,
    "learning_rate" is a factor on the optimizer's rate, and a group's rate and decay replace those of a `ParamAttr`.
    """

    def __init__(
        self,
        learning_rate: Rate,
        parameters: Parameters = None,
        weight_decay: Decay = None,
        grad_clip: Clip = None,
        name: str | None = None,
        **settings: Any,
    ) -> None:
        self._title = type(self).__name__
        if not isinstance(learning_rate, Real | LRScheduler):
            raise ArgumentTypeError(
                f"{self._title}: learning_rate is a number or an LRScheduler, not {learning_rate!r}"
            )
        if isinstance(parameters, Tensor | Mapping | set):
            raise ArgumentTypeError(f"{self._title}: parameters must be a list, not a {type(parameters).__name__}")
        if parameters is None and RECORDER.get() is None:
            raise OperandError(f"{self._title}: in eager mode it needs `parameters`, such as model.parameters()")
        self._learning_rate = learning_rate
        self._name = name
        self._defaults: Group = {"weight_decay": weight_decay, "grad_clip": grad_clip, **settings}
        self._state = OptimizerState(self._initial_slots)
        self._param_groups: list[Group] = []
        self._check_settings(self._defaults)
        listed: list[Any] = list(parameters or ())
        if listed and isinstance(listed[0], Mapping):
            for group in listed:
                self._add_param_group({"learning_rate": 1.0, **group})
        elif listed:
            self._add_param_group({"params": listed})

    def _initial_slots(self, weights: Array, group: Group) -> Slots:
        """What is kept for one parameter from step to step, under Paddle's names."""
        return {}

    def _update(self, parameter: Tensor, weights: Array, grad: Array, rate: float, slots: Slots, group: Group) -> None:
        """Changes `weights` and `slots` in place, but not `grad`."""
        raise UnsupportedError(f"{self._title} has no update rule")

    def _decay_and_update(
        self, parameter: Tensor, weights: Array, grad: Array, decay: float, rate: float, slots: Slots, group: Group
    ) -> None:
        """The gradient gains `decay` times the weights. A subclass that does both in one pass gives this instead."""
        self._update(parameter, weights, weights * decay + grad if decay else grad, rate, slots, group)

    def _check_settings(self, group: Group) -> None:
        if not isinstance(group["weight_decay"], Real | WeightDecayRegularizer | None):
            raise ArgumentTypeError(
                f"{self._title}: weight_decay is a number, L1Decay or L2Decay, not {group['weight_decay']!r}"
            )
        if group["grad_clip"] is not None and not callable(group["grad_clip"]):
            raise ArgumentTypeError(f"{self._title}: grad_clip is a paddle.nn.ClipGradBy*, not {group['grad_clip']!r}")

    def _add_param_group(self, param_group: Mapping[str, Any]) -> None:
        given = param_group.get("params")
        if given is None or isinstance(given, set):
            raise ArgumentTypeError(f"{self._title}: each group needs a list of parameters under 'params'")
        parameters = [given] if isinstance(given, Tensor) else list(given)
        if not all(isinstance(parameter, Tensor) for parameter in parameters):
            raise ArgumentTypeError(f"{self._title}: every parameter must be a tensor")
        unique = {id(parameter): parameter for parameter in parameters}
        if any(id(parameter) in unique for parameter in self._parameter_list):
            raise OperandError(f"{self._title}: a parameter is in more than one group")
        group = {**self._defaults, **param_group, "params": list(unique.values())}
        self._check_settings(group)
        self._param_groups.append(group)

    @property
    def _parameter_list(self) -> list[Tensor]:
        return [parameter for group in self._param_groups for parameter in group["params"]]

    def get_lr(self) -> float:
        rate = self._learning_rate
        return float(rate() if isinstance(rate, LRScheduler) else rate)

    def set_lr(self, value: float) -> None:
        if not isinstance(value, Real):
            raise ArgumentTypeError(f"set_lr takes a number, not {value!r}")
        if isinstance(self._learning_rate, LRScheduler):
            raise StateError("set_lr: a scheduler sets this optimizer's rate; use set_lr_scheduler to replace it")
        self._learning_rate = float(value)

    def set_lr_scheduler(self, scheduler: LRScheduler) -> None:
        if not isinstance(scheduler, LRScheduler):
            raise ArgumentTypeError(f"set_lr_scheduler takes an LRScheduler, not {scheduler!r}")
        self._learning_rate = scheduler

    def step(self) -> None:
        """Updates each trainable parameter that has a gradient."""
        if RECORDER.get() is not None:
            raise StateError(f"{self._title}.step cannot be part of a program; call it in eager mode")
        self._apply_gradients(_with_gradients(self._parameter_list))

    @np.errstate(all="ignore")
    def _apply_gradients(self, pairs: Pairs) -> None:
        rate = self.get_lr()
        gradients = {id(parameter): gradient for parameter, gradient in pairs}
        for group in self._param_groups:
            members = [(member, gradients[id(member)]) for member in group["params"] if id(member) in gradients]
            for parameter, gradient in members if group["grad_clip"] is None else group["grad_clip"](members):
                self._step_one(parameter, gradient._array, rate, group)

    def _step_one(self, parameter: Tensor, grad: Array, rate: float, group: Group) -> None:
        stored = writable_array(parameter)
        weights, slots = self._state.of(parameter, group)
        is_copy = weights is not stored
        if not weights.ndim:  # NumPy 1 widens arithmetic on arrays without axes.
            weights, grad, slots = weights[None], grad[None], {name: np.atleast_1d(x) for name, x in slots.items()}
        if grad.dtype != weights.dtype:
            grad = grad.astype(weights.dtype)
        if group.get("rescale_grad", 1) != 1:
            grad = grad * group["rescale_grad"]
        regularizer, decay = self._regularizer(parameter, group), 0.0
        if isinstance(regularizer, L2Decay):
            decay = regularizer._coeff
        elif regularizer:
            penalty = regularizer._gradient(weights)
            grad = np.add(penalty, grad, out=penalty)
        factor = group.get("learning_rate", getattr(parameter, "optimize_attr", {}).get("learning_rate", 1.0))
        self._decay_and_update(parameter, weights, grad, decay, rate * float(factor), slots, group)
        if is_copy:
            stored[...] = weights.reshape(stored.shape)

    def _regularizer(self, parameter: Tensor, group: Group) -> WeightDecayRegularizer | None:
        own: WeightDecayRegularizer | None = getattr(parameter, "regularizer", None)
        # Only a group that the user made has a rate.
        if own is not None and "learning_rate" not in group:
            return own
        decay = self._defaults["weight_decay"] if group["weight_decay"] is None else group["weight_decay"]
        return decay if isinstance(decay, WeightDecayRegularizer) else L2Decay(decay) if decay else None

    def clear_grad(self, set_to_zero: bool = True) -> None:
        for parameter in self._parameter_list:
            if not parameter.stop_gradient:
                parameter.clear_gradient(set_to_zero)

    clear_gradients = clear_grad

    def minimize(
        self,
        loss: Tensor,
        startup_program: object = None,
        parameters: Sequence[Tensor] | None = None,
        no_grad_set: Iterable[Tensor | str] | None = None,
    ) -> tuple[list[Any], Pairs]:
        """In static mode, each run of the program becomes a step.

        In eager mode this is `step`: as in Paddle, `loss.backward()` comes first.
        """
        if RECORDER.get() is not None:
            pairs = append_step(loss, parameters or self._parameter_list or None, no_grad_set, self._apply_gradients)
            self._adopt(pairs)
            active_recorder("minimize").optimizers.append(self)
            return [], pairs
        skipped = {item if isinstance(item, str) else item.name for item in no_grad_set or ()}
        chosen = [item for item in parameters or self._parameter_list if item.name not in skipped]
        pairs = _with_gradients(chosen)
        self._adopt(pairs)
        self._apply_gradients(pairs)
        return [], pairs

    def _adopt(self, pairs: Pairs) -> None:
        """Parameters that are in no group yet get one, with the optimizer's own settings."""
        known = set(map(id, self._parameter_list))
        if new := [parameter for parameter, _ in pairs if id(parameter) not in known]:
            self._add_param_group({"params": new})

    def state_dict(self) -> dict[str, Any]:
        """The tensors share the optimizer's memory."""
        state = self._state.exported()
        if isinstance(self._learning_rate, LRScheduler):
            state["LR_Scheduler"] = self._learning_rate.state_dict()
        return state

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Entries find their parameters by internal name, such as `linear_0.w_0`."""
        scheduler, schedule = self._learning_rate, state_dict.get("LR_Scheduler")
        if schedule is None and isinstance(scheduler, LRScheduler) and not isinstance(scheduler, LambdaDecay):
            raise OperandError("set_state_dict: the optimizer has a scheduler, but the state has no 'LR_Scheduler'")
        state = OptimizerState(self._initial_slots)
        state.restore(state_dict, [(member, group) for group in self._param_groups for member in group["params"]])
        if schedule is not None and isinstance(scheduler, LRScheduler):
            scheduler.set_state_dict(schedule)
        self._state = state

    load_state_dict = set_state_dict


def _with_gradients(parameters: Iterable[Tensor]) -> Pairs:
    return [(item, item.grad) for item in parameters if not item.stop_gradient and item.grad is not None]
