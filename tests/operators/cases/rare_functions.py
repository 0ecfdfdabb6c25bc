"""PIR operators that files hold, but that `oarlock.paddle` composes from others or does not offer."""

from tests.operators.case import case, floats, integers

ROWS = floats((2, 6), (3, 6), low=-2, high=2)


@case(x=ROWS, only="pir")
def rare_elementwise(p, x):
    yield from (p.stanh(x), p.logit(x / 2), p.logit(x, 0.01), p.lerp(x, x * x, 0.3), p.heaviside(p.floor(x), x))
    yield from (p.fmax(p.log(x), x), p.fmin(x, p.log(x)), p.F.label_smooth(x), p.F.label_smooth(x, p.weight(1, 6)))
    yield from (p.isclose(p.log(x), p.log(x + 0.01), 0.01, equal_nan=equal) for equal in (False, True))
    yield p.allclose(x, x + 0.01, atol=0.1)


@case(x=ROWS, only="pir")
def rare_reductions(p, x):
    yield from (p.amax(x, 1), p.amin(x), p._C_ops.mean_all(x), p.dist(x, x * x, 3), p.trace(x, 1), p.is_empty(x))
    yield from (p._C_ops.frobenius_norm(x, [0, 1], True, False), p._C_ops.norm(x, 1, 1e-10, False)[0])
    yield from p.kthvalue(x, 2, keepdim=True)


@case(x=ROWS, only="pir")
def rare_products(p, x):
    matrix, batch = p.weight(6, 3), p.unsqueeze(x, 1)
    yield from (p.dot(x, x + 1), p.mv(x, p.weight(6)), p.kron(x, p.weight(2)), p.cross(x[:, :3], x[:, 3:], 1))
    yield from (p.addmm(x[:, :3], x, matrix, 0.5, 2.0), p._C_ops.fc(x, matrix, p.weight(3), 1, "relu", False))
    yield p.baddbmm(batch[:, :, :1], batch, p.unsqueeze(x, 2), 0.5, 2.0)


@case(x=ROWS, i=integers((2, 4), (3, 4), low=0, high=4), only="pir")
def rare_picks_and_sources(p, x, i):
    yield from (p.crop(x, [1, -1], [1, 2]), p.multiplex([x, -x], p.cast(i[:, :1] % 2, "int32")))
    yield from (p.F.sequence_mask(i), p.F.sequence_mask(i, 5, "bool"))
    yield from (p.full_like(p.empty(p.shape(x)), 1), p.full_like(p._C_ops.empty_like(x, p.float32, p.CPUPlace()), 2))
    yield from (p.arange(0.25, p.shape(x)[0], 0.1, "float32"), p.arange(20, 0, -p.shape(x)[0]))
    yield p._C_ops.full_batch_size_like(x, [3, 1], p.float32, 2.0, 0, 1, p.CPUPlace())
    yield p._C_ops.set_value(x, [1], [5], [2], [1], [], [], [2], [7.0, 8.0])
    yield from (*p.unique(i, True, True, True), *p.unique_consecutive(i, True, True))
