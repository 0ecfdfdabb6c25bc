"""Static layers, averages of weights, graphs and helpers. Each program runs on real Paddle too."""

import contextlib
import importlib
import re
import zlib
from pathlib import Path

import numpy as np

from tests.paddle.sample import floats, ints

FEED = {
    "image": floats(2, 4, 5, 6),
    "volume": floats(2, 2, 3, 4, 4),
    "rows": floats(6, 3),
    "words": ints(2, 3, high=5),
}


def module(p, name):
    return importlib.import_module(f"{p.__name__}.{name}")


@contextlib.contextmanager
def new_program(p, legacy=True):
    """Paddle has most of these layers only for its older kind of program."""
    guards = module(p, "pir_utils")
    with guards.OldIrGuard() if legacy else guards.IrGuard(), p.utils.unique_name.guard():
        p.enable_static()
        try:
            with p.static.program_guard(main := p.static.Program(), p.static.Program()):
                yield main, {name: p.static.data(name, [-1, *x.shape[1:]], x.dtype.name) for name, x in FEED.items()}
        finally:
            p.disable_static()


def started(p):
    executor = p.static.Executor(p.CPUPlace())
    executor.run(p.static.default_startup_program())
    return executor


def seeded(p, main):
    """Gives the same weights in both frameworks, if their names and shapes agree."""
    executor = started(p)
    shapes = {weight.name: list(weight.shape) for weight in main.all_parameters()}
    state = {name: floats(*shape, low=0.1, seed=zlib.crc32(name.encode())) - 0.1 for name, shape in shapes.items()}
    p.static.set_program_state(main, state)
    return executor, shapes


def static_layers(p):
    nn, named = p.static.nn, p.ParamAttr
    with new_program(p) as (main, inputs):
        image, volume, rows, words = inputs.values()
        results = [
            nn.conv2d(image, 6, [3, 2], 2, "same", groups=2, act="hard_sigmoid"),
            nn.conv2d(image, 4, 3, padding=[1, 0, 2, 1], dilation=2, groups=4, use_cudnn=False, bias_attr=False),
            nn.conv2d(image, 3, 1, name="head", data_format="NHWC"),
            nn.conv3d(volume, 3, 2, act="tanh"),
            nn.conv2d_transpose(image, 2, filter_size=3, stride=2, groups=2),
            nn.conv2d_transpose(image, 2, [9, 11], padding=1, stride=2, data_format="NHWC"),
            nn.conv3d_transpose(volume, 2, filter_size=2, padding=1),
            nn.batch_norm(image, "relu", momentum=0.5, moving_mean_name="mean"),
            nn.batch_norm(image, is_test=True, epsilon=1e-3, data_layout="NHWC"),
            nn.batch_norm(rows, use_global_stats=True),
            nn.layer_norm(image, begin_norm_axis=2, act="sigmoid"),
            nn.layer_norm(image, scale=False, shift=False),
            nn.group_norm(image, 2),
            nn.group_norm(image, 3, 0.1, named(), named(), data_layout="NHWC"),
            nn.instance_norm(image),
            nn.instance_norm(image, 0.1, named(), named()),
            nn.spectral_norm(p.create_parameter([3, 4, 2], "float32", "kernel"), 1, 2),
            nn.embedding(words, [5, 2], padding_idx=-1, param_attr="table"),
            nn.embedding(words, [5, 2], param_attr=named("table")),
            nn.bilinear_tensor_product(rows, nn.fc(rows, 2), 4, "tanh"),
            nn.prelu(image, "channel", data_format="NHWC"),
            *(nn.prelu(image, mode) for mode in ("all", "channel", "element")),
        ]
        test = main.clone(for_test=True)
        executor, shapes = seeded(p, main)
        return shapes, executor.run(main, FEED, results), executor.run(test, FEED, results[7:8])


def _static_training(p, follow):
    """The loss with the averages, and then with the weights that they replaced."""
    with new_program(p) as (main, inputs):
        start = p.nn.initializer.Assign(floats(3, 2))
        loss = p.mean(p.square(p.static.nn.fc(inputs["rows"], 2, weight_attr=p.ParamAttr(initializer=start)) - 1))
        test = main.clone(for_test=True)
        average = follow(p.optimizer.SGD(0.3), loss)
        executor = started(p)
        losses = [executor.run(main, FEED, [loss]) for _ in range(7)]
        with average.apply(executor) if average else contextlib.nullcontext():
            losses.append(executor.run(test, FEED, [loss]))
        return [*losses, executor.run(test, FEED, [loss])]


def static_averages(p):
    def windowed(optimizer, loss):
        optimizer.minimize(loss)
        return p.incubate.ModelAverage(0.5, min_average_window=2, max_average_window=3)

    def looking_ahead(optimizer, loss):
        p.incubate.LookAhead(optimizer, 0.3, 3).minimize(loss)

    return [_static_training(p, follow) for follow in (windowed, looking_ahead)]


def eager_averages(p):
    weight = p.create_parameter([3], "float32", "w", default_initializer=p.nn.initializer.Assign(floats(3)))
    optimizer = p.incubate.LookAhead(p.optimizer.Momentum(0.1, parameters=[weight]), 0.4, 3)
    average, seen = p.incubate.optimizer.ModelAverage(0.4, [weight], 2, 4), []
    for step in range(20):
        (loss := (weight - step).square().sum()).backward()
        for one in (optimizer, average):
            one.step() if step % 2 else one.minimize(loss)
        optimizer.clear_grad()
        average.apply()  # PaddleOCR never enters it, so nothing may change.
        with average.apply(need_restore=step < 19):
            seen.append(weight.numpy())
    seen.append(weight.numpy())
    average.restore()
    state = {name: x.numpy() for name, x in average.state_dict().items() if "restore" not in name}
    return seen, weight.numpy(), state


def area_under_curve(p):
    with new_program(p, legacy=False) as (main, inputs):
        chances, labels = p.nn.functional.sigmoid(inputs["rows"][:, :2] * 3), inputs["words"].reshape([6, 1]) % 2
        return started(p).run(main, FEED, list(p.static.auc(chances, labels, num_thresholds=7)))


def graphs(p):
    def tensors(*lists):
        return [p.to_tensor(one) for one in lists]

    centres, first, second = tensors([5, 1, 2], [8, 9, 5, 4, 7, 6, 8], [2, 3, 9, 0])
    counts = tensors(np.int32([2, 3, 2]), np.int32([1, 0, 3]))
    graph = tensors([3, 1, 0, 2, 2, 0], [0, 2, 2, 5, 6], [2, 1, 0])
    data, edges = p.to_tensor(FEED["rows"]), tensors([0, 1, 2, 0, 5, 3], [0, 0, 1, 1, 1, 3])
    results = [
        *p.geometric.reindex_graph(centres, first, counts[0]),
        *p.geometric.reindex_heter_graph(centres, [first, second], counts),
        *p.geometric.sample_neighbors(*graph, 3, p.arange(6) * 2, True),  # Paddle crashes on the default, -1.
        p.geometric.sample_neighbors(*graph, 2)[1],
        p.incubate.graph_send_recv(data, *edges, "mean", 4),
        p.incubate.segment_max(data, edges[1]),
    ]
    return [result.numpy() for result in results]


def class_centres(p):
    labels = p.to_tensor(np.int32([11, 5, 1, 5, 12]))
    places, classes = p.nn.functional.class_center_sample(labels, 20, 7)
    results = places, classes[:4], p.to_tensor(classes.shape), *p.nn.functional.class_center_sample(labels, 20, 2)
    return [result.numpy() for result in results]


def helpers(p):
    nest = {"b": [1, (2, 3)], "a": 4}
    made = [p.FloatTensor([1, 2]), p.LongTensor([[1, 2]]), p.DoubleTensor(np.ones(2)), p.BoolTensor([0, 1])]
    dlpack = module(p, "utils.dlpack")
    made.append(dlpack.from_dlpack(dlpack.to_dlpack(made[0])))
    p.device.cuda.empty_cache()
    with p.profiler.RecordEvent("step"):
        facts = list(p.IntTensor(2, 3).shape), list(p.HalfTensor().shape), p.cuda.is_available()
    return [x.numpy() for x in made], facts, p.utils.flatten(nest), p.utils.pack_sequence_as(nest, [5, 6, 7, 8])


PROGRAMS = static_layers, static_averages, eager_averages, area_under_curve, graphs, class_centres, helpers


def less_common_programs(p, folder):
    return {program.__name__: program(p) for program in PROGRAMS}


def public_names(p, folder):
    """The `__all__` of each module whose source lists any."""
    root, names = Path(p.__file__).parent, []
    for path in root.rglob("*.py"):
        if re.search(r"""^__all__.*= *\[\s*(#.*\s*)*['"]""", path.read_text("utf-8"), re.MULTILINE):
            name = ".".join(path.relative_to(root).with_suffix("").parts).removesuffix("__init__")
            found = importlib.import_module(f"paddle.{name}".rstrip("."))
            names += [f"{name.rstrip('.')}.{item}".lstrip(".") for item in set(found.__all__)]
    # A function of the same name hides this module.
    return sorted(name for name in names if not name.startswith("text.viterbi_decode."))
