"""One step of each optimizer, as `_C_ops` has it. An operator gives the new values of the operands that it changes.

Their names keep the underscore of Paddle's, so a model file that trains is still refused.
"""

from collections.abc import Callable

from oarlock import primitives as p
from oarlock.errors import OperandError
from oarlock.ir import Value, require_equal
from oarlock.operators.arguments import Scalar, as_scalar, require_one_of
from oarlock.operators.operator import Function, operator
from oarlock.operators.tensor.arithmetic import widened
from oarlock.operators.tensor.real_functions import sign
from oarlock.operators.tensor.reductions import p_norm

# The operands that each operator changes, in the order of its results. One that it leaves out has an empty result.
CHANGED_OPERANDS: dict[str, list[str]] = {}


def _changes(states: str = "") -> Callable[[Function], Function]:
    def enter(function: Function) -> Function:
        CHANGED_OPERANDS[name := f"{function.__name__}_"] = ["param", *states.split(), "master_param"]
        return operator(name)(function)

    return enter


class _Step:
    """It computes in float32 at least, and on the master copy of the parameter where there is one."""

    def __init__(self, param: Value, grad: Value, master: Value | None, multi_precision: bool) -> None:
        if multi_precision and master is None:
            raise OperandError("'multi_precision' needs a master copy of the parameter")
        if param.rank != grad.rank:
            raise OperandError(f"the gradient {grad.type} must have the shape of the parameter {param.type}")
        for size, other in zip(param.shape, grad.shape, strict=True):
            require_equal(size, other, "the gradient must have the shape of the parameter")
        self._param, self._master = param, master
        self.weights = widened(master if multi_precision and master else param)
        self.grad = self.wide(grad)

    def wide(self, x: Scalar) -> Value:
        if isinstance(x, Value) and x.type.count != 1:
            return p.converted(x, self.weights.dtype)
        return as_scalar(x, self.weights.dtype)

    def average(self, old: Value, new: Value, keep: Scalar) -> Value:
        keep = self.wide(keep)
        return p.add(p.multiply(self.wide(old), keep), p.multiply(new, p.subtract(1, keep)))

    def moments(self, first: Value, second: Value, beta1: Scalar, beta2: Scalar) -> tuple[Value, Value]:
        return self.average(first, self.grad, beta1), self.average(second, _square(self.grad), beta2)

    def unbiased(self, moment: Value, power: Value) -> Value:
        return p.divide(moment, p.subtract(1, self.wide(power)))

    def results(
        self, rate: Scalar, direction: Value, *states: tuple[Value | None, Value], skip: Value | None = None
    ) -> list[Value]:
        """Each of `states` is an operand and its new value."""
        moved = p.subtract(self.weights, p.multiply(self.wide(rate), direction))

        def result(old: Value | None, new: Value) -> Value:
            if old is None:
                return p.full((0,), 0, moved.dtype)
            new = p.converted(p.reshaped(new, old.shape), old.dtype)
            return p.stop_gradient(p.where(p.reshaped(skip, ()), old, new) if skip else new)

        return [result(*pair) for pair in ((self._param, moved), *states, (self._master, moved))]


def _square(x: Value) -> Value:
    return p.multiply(x, x)


def _over_root(x: Value, squares: Value, epsilon: Value | float) -> Value:
    return p.divide(x, p.add(p.sqrt(squares), epsilon))


@_changes()
def sgd(
    param: Value, learning_rate: Value, grad: Value, master_param: Value | None = None, *, multi_precision: bool = False
) -> list[Value]:
    step = _Step(param, grad, master_param, multi_precision)
    return step.results(learning_rate, step.grad)


@_changes("velocity")
def momentum(
    param: Value,
    grad: Value,
    velocity: Value,
    learning_rate: Value,
    master_param: Value | None = None,
    *,
    mu: float,
    use_nesterov: bool = False,
    regularization_method: str = "",
    regularization_coeff: float = 0.0,
    multi_precision: bool = False,
    rescale_grad: float = 1.0,
) -> list[Value]:
    require_one_of(regularization_method, ("", "l2_decay"), "regularization_method")
    step = _Step(param, grad, master_param, multi_precision)
    grad = p.multiply(step.grad, rescale_grad)
    grad = p.add(grad, p.multiply(step.weights, regularization_coeff)) if regularization_method else grad
    speed = p.add(p.multiply(step.wide(velocity), mu), grad)
    return step.results(learning_rate, p.add(grad, p.multiply(speed, mu)) if use_nesterov else speed, (velocity, speed))


@_changes("moment")
def adagrad(
    param: Value,
    grad: Value,
    moment: Value,
    learning_rate: Value,
    master_param: Value | None = None,
    *,
    epsilon: float = 1e-6,
    multi_precision: bool = False,
) -> list[Value]:
    step = _Step(param, grad, master_param, multi_precision)
    squares = p.add(step.wide(moment), _square(step.grad))
    return step.results(learning_rate, _over_root(step.grad, squares, epsilon), (moment, squares))


@_changes("avg_squared_grad avg_squared_update")
def adadelta(
    param: Value,
    grad: Value,
    avg_squared_grad: Value,
    avg_squared_update: Value,
    learning_rate: Value,
    master_param: Value | None = None,
    *,
    rho: float = 0.95,
    epsilon: float = 1e-6,
    multi_precision: bool = False,
) -> list[Value]:
    step = _Step(param, grad, master_param, multi_precision)
    squares = step.average(avg_squared_grad, _square(step.grad), rho)
    ratio = p.divide(p.add(step.wide(avg_squared_update), epsilon), p.add(squares, epsilon))
    update = p.multiply(p.sqrt(ratio), step.grad)
    updates = step.average(avg_squared_update, _square(update), rho)
    return step.results(learning_rate, update, (avg_squared_grad, squares), (avg_squared_update, updates))


@_changes("moment mean_square mean_grad")
def rmsprop(
    param: Value,
    mean_square: Value,
    grad: Value,
    moment: Value,
    learning_rate: Value,
    mean_grad: Value | None = None,
    master_param: Value | None = None,
    *,
    epsilon: float = 1e-10,
    decay: float = 0.9,
    momentum: float = 0.0,
    centered: bool = False,
    multi_precision: bool = False,
) -> list[Value]:
    step = _Step(param, grad, master_param, multi_precision)
    spread = squares = step.average(mean_square, _square(step.grad), decay)
    mean = step.grad
    if centered:
        if mean_grad is None:
            raise OperandError("'centered' needs the mean of the gradient")
        mean = step.average(mean_grad, step.grad, decay)
        spread = p.subtract(squares, _square(mean))
    push = p.divide(p.multiply(step.wide(learning_rate), step.grad), p.sqrt(p.add(spread, epsilon)))
    speed = p.add(p.multiply(step.wide(moment), momentum), push)
    return step.results(1, speed, (moment, speed), (mean_square, squares), (mean_grad if centered else None, mean))


@_changes("d y")
def asgd(
    param: Value,
    grad: Value,
    learning_rate: Value,
    d: Value,
    y: Value,
    n: Value,
    master_param: Value | None = None,
    *,
    multi_precision: bool = False,
) -> list[Value]:
    """`d` is the sum of the last `n` gradients, and `y` the oldest of them."""
    step = _Step(param, grad, master_param, multi_precision)
    total = p.add(p.subtract(step.wide(d), step.wide(y)), step.grad)
    return step.results(learning_rate, p.divide(total, step.wide(n)), (d, total), (y, step.grad))


@_changes("prev learning_rate")
def rprop(
    param: Value,
    grad: Value,
    prev: Value,
    learning_rate: Value,
    master_param: Value | None = None,
    learning_rate_range: Value | None = None,
    etas: Value | None = None,
    *,
    multi_precision: bool = False,
) -> list[Value]:
    """An element's rate grows while its gradient keeps its sign. Where that turns, the rate shrinks, and it rests."""
    if learning_rate_range is None or etas is None or {learning_rate_range.shape, etas.shape} != {(2,)}:
        raise OperandError("'learning_rate_range' and 'etas' must have two numbers each")
    step = _Step(param, grad, master_param, multi_precision)
    low, high, shrink, grow = (step.wide(p.narrow(x, 0, i, 1)) for x in (learning_rate_range, etas) for i in (0, 1))
    agreement = p.multiply(step.grad, step.wide(prev))
    turns = p.less(agreement, 0)
    factor = p.where(turns, shrink, p.where(p.less(0, agreement), grow, 1))
    rates, kept = p.clamp(p.multiply(step.wide(learning_rate), factor), low, high), p.where(turns, 0, step.grad)
    return step.results(rates, sign(kept), (prev, kept), (learning_rate, rates))


@_changes("moment1 moment2 moment2_max beta1_pow beta2_pow")
def adamw(
    param: Value,
    grad: Value,
    learning_rate: Value,
    moment1: Value,
    moment2: Value,
    moment2_max: Value | None = None,
    beta1_pow: Value | None = None,
    beta2_pow: Value | None = None,
    master_param: Value | None = None,
    skip_update: Value | None = None,
    beta1: Scalar = 0.9,
    beta2: Scalar = 0.999,
    epsilon: Scalar = 1e-8,
    *,
    lr_ratio: float = 1.0,
    coeff: float = 0.01,
    with_decay: bool = False,
    lazy_mode: bool = False,
    min_row_size_to_use_multithread: int = 1000,
    multi_precision: bool = False,
    use_global_beta_pow: bool = False,
    amsgrad: bool = False,
) -> list[Value]:
    """`lazy_mode` and the size of rows concern only sparse gradients. Global powers are the caller's to advance."""
    if beta1_pow is None or beta2_pow is None or (amsgrad and moment2_max is None):
        raise OperandError("Adam needs the powers of both betas, and with 'amsgrad' the largest second moment")
    step = _Step(param, grad, master_param, multi_precision)
    first, second = step.moments(moment1, moment2, beta1, beta2)
    peak = p.maximum(second, step.wide(moment2_max)) if amsgrad and moment2_max else second
    direction = _over_root(step.unbiased(first, beta1_pow), step.unbiased(peak, beta2_pow), step.wide(epsilon))
    direction = p.add(direction, p.multiply(step.weights, coeff)) if with_decay else direction
    powers = [
        (None if use_global_beta_pow else power, p.multiply(step.wide(power), step.wide(beta)))
        for power, beta in ((beta1_pow, beta1), (beta2_pow, beta2))
    ]
    states = (moment1, first), (moment2, second), (moment2_max if amsgrad else None, peak)
    return step.results(p.multiply(learning_rate, lr_ratio), direction, *states, *powers, skip=skip_update)


@_changes("moment inf_norm")
def adamax(
    param: Value,
    grad: Value,
    learning_rate: Value,
    moment: Value,
    inf_norm: Value,
    beta1_pow: Value,
    master_param: Value | None = None,
    *,
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float = 1e-8,
    multi_precision: bool = False,
) -> list[Value]:
    step = _Step(param, grad, master_param, multi_precision)
    first = step.average(moment, step.grad, beta1)
    peak = p.maximum(p.absolute(step.grad), p.add(p.multiply(step.wide(inf_norm), beta2), epsilon))
    direction = p.divide(step.unbiased(first, beta1_pow), peak)
    return step.results(learning_rate, direction, (moment, first), (inf_norm, peak))


@_changes("moment1 moment2 beta1_pow beta2_pow")
def lamb(
    param: Value,
    grad: Value,
    learning_rate: Value,
    moment1: Value,
    moment2: Value,
    beta1_pow: Value,
    beta2_pow: Value,
    master_param: Value | None = None,
    skip_update: Value | None = None,
    *,
    weight_decay: float,
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float = 1e-6,
    always_adapt: bool = False,
    multi_precision: bool = False,
) -> list[Value]:
    step = _Step(param, grad, master_param, multi_precision)
    first, second = step.moments(moment1, moment2, beta1, beta2)
    direction = _over_root(step.unbiased(first, beta1_pow), step.unbiased(second, beta2_pow), epsilon)
    direction = p.add(direction, p.multiply(step.weights, weight_decay))
    if weight_decay > 0 or always_adapt:
        size, length = (p_norm(x, asvector=True) for x in (step.weights, direction))
        direction = p.multiply(direction, p.where(p.less(0, p.minimum(size, length)), p.divide(size, length), 1))
    powers = [(power, p.multiply(power, beta)) for power, beta in ((beta1_pow, beta1), (beta2_pow, beta2))]
    return step.results(learning_rate, direction, (moment1, first), (moment2, second), *powers, skip=skip_update)


@_changes("momentum_decay_pow beta2_pow mu_product moment1 moment2")
def nadam(
    param: Value,
    grad: Value,
    learning_rate: Value,
    momentum_decay_pow: Value,
    beta2_pow: Value,
    mu_product: Value,
    moment1: Value,
    moment2: Value,
    master_param: Value | None = None,
    *,
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float = 1e-8,
    momentum_decay: float = 0.004,
    multi_precision: bool = False,
) -> list[Value]:
    step = _Step(param, grad, master_param, multi_precision)
    first, second = step.moments(moment1, moment2, beta1, beta2)
    decayed, power = p.multiply(step.wide(momentum_decay_pow), 0.96), p.multiply(step.wide(beta2_pow), beta2)
    mu, next_mu = (
        p.multiply(p.subtract(2, p.power(x, momentum_decay)), beta1 / 2) for x in (decayed, p.multiply(decayed, 0.96))
    )
    product = p.multiply(step.wide(mu_product), mu)
    ahead = step.unbiased(p.multiply(first, next_mu), p.multiply(product, next_mu))
    blend = p.add(ahead, step.unbiased(p.multiply(step.grad, p.subtract(1, mu)), product))
    states = (momentum_decay_pow, decayed), (beta2_pow, power), (mu_product, product)
    direction = _over_root(blend, step.unbiased(second, power), epsilon)
    return step.results(learning_rate, direction, *states, (moment1, first), (moment2, second))


@_changes("beta1_pow beta2_pow rho moment1 moment2")
def radam(
    param: Value,
    grad: Value,
    learning_rate: Value,
    beta1_pow: Value,
    beta2_pow: Value,
    rho: Value,
    moment1: Value,
    moment2: Value,
    master_param: Value | None = None,
    *,
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float = 1e-8,
    multi_precision: bool = False,
) -> list[Value]:
    """The second moment counts only once its average is over more than 5 steps, in effect."""
    step = _Step(param, grad, master_param, multi_precision)
    first, second = step.moments(moment1, moment2, beta1, beta2)
    power1, power2 = p.multiply(step.wide(beta1_pow), beta1), p.multiply(step.wide(beta2_pow), beta2)
    lag = step.unbiased(p.add(p.multiply(step.wide(rho), p.subtract(beta2, power2)), power2), power2)
    longest = 2 / (1 - beta2) - 1
    length = p.subtract(longest, p.multiply(lag, 2))
    trust = p.divide(p.multiply(p.subtract(length, 4), p.subtract(length, 2)), length)
    trust = p.multiply(p.multiply(trust, p.subtract(1, power2)), longest / ((longest - 4) * (longest - 2)))
    factor = p.where(p.less(5, length), _over_root(p.sqrt(trust), second, epsilon), 1)
    states = (beta1_pow, power1), (beta2_pow, power2), (rho, lag), (moment1, first), (moment2, second)
    return step.results(learning_rate, p.multiply(step.unbiased(first, power1), factor), *states)
