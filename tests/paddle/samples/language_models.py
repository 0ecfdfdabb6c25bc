"""The fused functions of language models, and the short forms that such code uses."""

import warnings

import numpy as np

from tests.paddle.sample import Sample, floats, ints

Q, K, V = (floats(2, 3, 2, 4, seed=seed) for seed in range(3))
SCALE, SHIFT, SCORES = floats(4), floats(4, seed=1), floats(2, 2, 32, 32)
ANGLES, POSITIONS = floats(5, 2, high=3), ints(2, 3, high=5)


def fused(name, call, *inputs, **checks):
    return Sample(name, lambda paddle, *xs: call(paddle.incubate.nn.functional, *xs), inputs, **checks)


def flash(name, pick, **options):
    def call(paddle, *xs):
        return paddle.nn.functional.flash_attention.flash_attention(*xs, **options)[pick]

    return Sample(name, call, (Q, K, V))


def under_auto_cast(paddle, x, y):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        with paddle.amp.auto_cast(level="O2"):
            return x @ y


def turned(x, angles, first, second):
    """The pairs of elements at `first` and `second`, as complex numbers."""
    pairs, result = (x[..., first] + 1j * x[..., second]) * np.exp(1j * angles)[..., None, :], np.empty_like(x)
    result[..., first], result[..., second] = pairs.real, pairs.imag
    return result


def turned_neighbours(x, angles):
    return turned(x, angles, slice(0, None, 2), slice(1, None, 2))


def inverse_rms(x):
    return (np.mean(x * x, -1) + np.float32(1e-5)) ** -0.5


def causal_softmax(x):
    powers = np.tril(np.exp(x))
    return powers / powers.sum(-1, keepdims=True)


def tables(angles):
    return np.sin(angles), np.cos(angles)


SAMPLES = [
    fused("rms_norm", lambda f, x, w: f.fused_rms_norm(x, w, None, 1e-3, 3)[0], Q, SCALE, paddle_gradient=False),
    fused(
        "rms_norm-residual",
        lambda f, x, w, b, r: f.fused_rms_norm(x, w, b, 1e-5, 3, bias=b, residual=r)[:2],
        *(Q, SCALE, SHIFT, K),
        paddle_gradient=False,
    ),
    fused("swiglu", lambda f, x, y: [f.swiglu(x), f.swiglu(x, y)], Q, K),
    fused("linear-without_bias", lambda f, x, w: f.fused_linear(x, w, transpose_weight=True), Q, floats(5, 4)),
    Sample(
        "softmax_mask_fuse",
        lambda paddle, x, mask: paddle.incubate.softmax_mask_fuse(x, mask),
        (SCORES, SCORES[:, :1]),
        paddle_gradient=False,
    ),
    flash("flash_attention", 0),
    flash("flash_attention-causal", slice(2), causal=True, return_softmax=True, dropout=0.5, training=False),
    Sample("auto_cast", under_auto_cast, (floats(3, 4), floats(4, 2)), static=False),
    Sample(
        "recompute",
        lambda paddle, x: paddle.distributed.fleet.utils.recompute(paddle.tanh, x, use_reentrant=False),
        (Q,),
        static=False,
    ),
    Sample("softmax", lambda paddle, x: [paddle.softmax(x), x[0].softmax(), x.softmax(-1), x[0, 0].softmax()], (Q,)),
    Sample("transpose-leading_axes", lambda paddle, x: x.transpose([0, 2, 1]), (Q,), paddle_gradient=False),
    Sample(
        "short_casts",
        lambda paddle, x: [x.bool(), x.byte(), x.char(), x.short(), x.int(), x.long(), x.float(), x.double()],
        (floats(5, low=0, high=9),),
        gradient=False,
    ),
    # Paddle has these only on a GPU, so the answers follow its documentation.
    fused("linear", lambda f, *xs: f.fused_linear(*xs), Q, floats(4, 4), SHIFT, expected=lambda x, w, b: x @ w + b),
    fused(
        "rms_norm_ext",
        lambda f, x, w: f.fused_rms_norm_ext(x, w),
        *(Q[0, 0], SCALE),
        expected=lambda x, w: [x * inverse_rms(x)[:, None] * w, inverse_rms(x)],
        gradient=False,
    ),
    fused(
        "rotary",
        lambda f, q, k: f.fused_rotary_position_embedding(q, k, rotary_emb_base=100.0)[:2],
        *(Q, K),
        expected=lambda *xs: [turned_neighbours(x, np.outer(range(3), [1, 0.1])) for x in xs],
    ),
    fused(
        "rotary-time_major",
        lambda f, q, sin, cos: f.fused_rotary_position_embedding(q, sin=sin, cos=cos, time_major=True)[0],
        *(Q, *tables(ANGLES[:2].repeat(2, 1))),
        expected=lambda q, *_: turned_neighbours(q, ANGLES[:2, None]),
    ),
    fused(
        "rotary-halves",
        lambda f, q, *given: f.fused_rotary_position_embedding(q, None, None, *given, use_neox_rotary_style=False)[0],
        *(Q, *tables(np.tile(ANGLES, 2)[None, :, None]), POSITIONS),
        expected=lambda q, *_: turned(q, ANGLES[POSITIONS], slice(2), slice(2, 4)),
    ),
    Sample(
        "softmax_mask_fuse_upper_triangle",
        lambda paddle, x: paddle.incubate.softmax_mask_fuse_upper_triangle(x),
        (SCORES,),
        expected=causal_softmax,
    ),
]
