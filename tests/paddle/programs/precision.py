"""Programs under `amp`."""

import numpy as np

SETTINGS = (
    {"level": "O1"},
    {"level": "OD"},
    {"level": "O2"},
    {"level": "O2", "use_promote": False},
    {"level": "O1", "custom_white_list": ["softmax", "elementwise_add"], "custom_black_list": ["conv2d", "relu"]},
    {"level": "O2", "custom_black_list": ["matmul_v2"]},
    {"level": "O0"},
)


def result_dtypes(paddle, x, setting):
    functions, linear = paddle.nn.functional, paddle.nn.Linear(4, 4)
    with paddle.amp.auto_cast(dtype="bfloat16", **setting):
        half = x.astype("bfloat16")
        results = {
            "matmul": x @ x,
            "linear": linear(x),
            "conv2d": functions.conv2d(x, x),
            "relu": functions.relu(half),
            "wide relu": functions.relu(x),
            "add": half + x,
            "exp": half.exp(),
            "sum": half.sum(),
            "softmax": functions.softmax(half),
            "interpolate": functions.interpolate(half, scale_factor=2),
        }
    return {name: result.dtype.name.lower() for name, result in results.items()}


def scaled_steps(paddle):
    """The usual loop for float16."""
    layer = paddle.nn.Linear(3, 1, paddle.nn.initializer.Constant(0.3))
    layer, optimizer = paddle.amp.decorate(layer, paddle.optimizer.Adam(0.1, parameters=layer.parameters()), "O2")
    scaler, seen = paddle.amp.GradScaler(init_loss_scaling=1024), []
    for x in np.random.default_rng(0).standard_normal((3, 5, 3)).astype("float32"):
        with paddle.amp.auto_cast(level="O2"):
            loss = scaler.scale((layer(paddle.to_tensor(x)) ** 2).mean())
            seen += [float(loss), paddle.is_autocast_enabled()]
        loss.backward()
        scaler.unscale_(optimizer)
        scaler.step(optimizer)
        scaler.update()
        optimizer.clear_grad()
    return [*seen, scaler.is_enable(), scaler.get_init_loss_scaling(), len(scaler.state_dict())]


def precision_programs(paddle, folder):
    """On a CPU, Paddle follows its lists only in static mode."""
    steps, dtypes = scaled_steps(paddle), []
    paddle.enable_static()
    for setting in SETTINGS:
        with paddle.static.program_guard(paddle.static.Program(), paddle.static.Program()):
            dtypes.append(result_dtypes(paddle, paddle.static.data("x", [2, 3, 4, 4]), setting))
    return steps, dtypes
