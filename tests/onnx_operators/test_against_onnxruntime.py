"""What ONNX's node tests leave out: open sizes, constant operands, older opsets and the corners of attributes."""

import numpy as np
import pytest

import oarlock
from tests.support.onnx_models import checked, engine_for, floats, ints, model_of

SIGNALS = "float[n, 4, w] x", [floats(2, 4, 9)], [floats(1, 4, 14)]
IMAGES = "float[n, 4, h, w] x", [floats(2, 4, 9, 7)], [floats(1, 4, 6, 12)]
VOLUMES = "float[n, 4, d, h, w] x", [floats(1, 4, 5, 6, 7)], [floats(2, 4, 4, 5, 4)]
ROWS = "float[n, w] x", [floats(3, 7)], [floats(1, 4)]


def scales(*values):
    return np.array(values, np.float32)


def case(inputs, body, opset=21, results="float y", **weights):
    return pytest.param(inputs, body, opset, results, weights, id=f"{opset}: {body}")


CASES = [
    case(SIGNALS, "y = Conv <strides = [2], pads = [0, 3], group = 2> (x, k, b)", k=floats(6, 2, 3), b=floats(6)),
    case(IMAGES, 'y = Conv <strides = [2, 3], auto_pad = "SAME_LOWER"> (x, k)', k=floats(5, 4, 2, 4)),
    case(IMAGES, "y = Conv <dilations = [2, 1], pads = [1, 0, 2, 3], group = 4> (x, k)", k=floats(8, 1, 3, 3)),
    case(VOLUMES, 'y = Conv <strides = [2, 1, 2], auto_pad = "SAME_UPPER"> (x, k)', k=floats(3, 4, 2, 3, 3)),
    case(SIGNALS, "y = ConvTranspose <strides = [4], pads = [2, 2]> (x, k, b)", k=floats(4, 3, 8), b=floats(3)),
    case(IMAGES, 'y = ConvTranspose <strides = [2, 2], auto_pad = "SAME_LOWER"> (x, k)', k=floats(4, 2, 3, 3)),
    case(IMAGES, 'y = ConvTranspose <strides = [3, 2], auto_pad = "SAME_UPPER"> (x, k)', k=floats(4, 2, 2, 5)),
    case(
        IMAGES,
        "y = ConvTranspose <strides = [2, 3], pads = [1, 0, 0, 2], output_padding = [1, 2], group = 2> (x, k)",
        k=floats(4, 3, 3, 2),
    ),
    case(VOLUMES, "y = ConvTranspose <strides = [2, 1, 2], pads = [1, 0, 0, 0, 1, 1]> (x, k)", k=floats(4, 2, 3, 2, 2)),
    case(IMAGES, "y = MaxPool <kernel_shape = [3, 2], strides = [2, 3], pads = [1, 1, 1, 1], ceil_mode = 1> (x)"),
    case(IMAGES, "y = MaxPool <kernel_shape = [2, 3], dilations = [3, 2], pads = [1, 0, 1, 2]> (x)"),
    case(
        IMAGES, "m, y = MaxPool <kernel_shape = [3, 2], pads = [1, 1, 0, 1], storage_order = 1> (x)", results="int64 y"
    ),
    case(VOLUMES, 'y = MaxPool <kernel_shape = [2, 3, 2], strides = [2, 2, 1], auto_pad = "SAME_LOWER"> (x)'),
    case(
        IMAGES, "y = AveragePool <kernel_shape = [3, 3], strides = [2, 2], pads = [1, 0, 2, 1], ceil_mode = 1> (x)", 11
    ),
    case(SIGNALS, "y = AveragePool <kernel_shape = [4], strides = [3], pads = [1, 2], count_include_pad = 1> (x)"),
    case(IMAGES, "y = AveragePool <kernel_shape = [3, 3], strides = [2, 2], ceil_mode = 1, count_include_pad = 1> (x)"),
    case(IMAGES, "y = AveragePool <kernel_shape = [2, 2], dilations = [2, 3], pads = [1, 1, 1, 1]> (x)"),
    case(IMAGES, "y = LpPool <kernel_shape = [2, 3], p = 3> (x)"),
    case(IMAGES, "y = LRN <size = 3, alpha = 0.5> (x)"),
    case(IMAGES, "y = InstanceNormalization (x, a, b)", a=floats(4), b=floats(4) + 1),
    case(IMAGES, "y = GroupNormalization <num_groups = 2> (x, a, b)", a=floats(4), b=floats(4) + 1),
    case(IMAGES, 'y = Resize (x, "", s)', s=scales(1, 1, 3, 2)),
    case(IMAGES, 'y = Resize <nearest_mode = "round_prefer_ceil"> (x, "", s)', s=scales(1, 1, 0.5, 1.7)),
    case(IMAGES, 'y = Resize <nearest_mode = "floor"> (x, "", s)', s=scales(1, 1, 2, 2)),
    case(IMAGES, 'y = Resize <mode = "linear"> (x, "", s)', s=scales(1, 1, 1.05, 0.6)),
    case(IMAGES, 'y = Resize <mode = "linear", antialias = 1, axes = [2, 3]> (x, "", "", s)', s=ints(3, 5)),
    case(IMAGES, 'y = Resize <mode = "cubic", axes = [2, 3], exclude_outside = 1> (x, "", "", s)', s=ints(13, 5)),
    *(
        case(
            IMAGES,
            f'y = Resize <mode = "{mode}", axes = [2, 3], coordinate_transformation_mode = "{mapping}"> (x, "", "", s)',
            s=ints(11, 1),
        )
        for mode in ("nearest", "linear")
        for mapping in ("align_corners", "asymmetric", "pytorch_half_pixel", "half_pixel_symmetric")
    ),
    case(IMAGES, "y = Resize (x, s)", 10, s=scales(1, 1, 0.6, 1.5)),
    case(IMAGES, 'y = Upsample <mode = "linear", scales = [1.0, 1.0, 2.0, 1.5]> (x)', 7),
    case(IMAGES, "y = Softmax (x)", 11),
    case(IMAGES, "y = LogSoftmax <axis = 1> (x)"),
    case(IMAGES, "y = Hardmax <axis = 2> (x)", 11),
    case(IMAGES, "y = Slice <starts = [1, -3], ends = [1000, -1], axes = [3, 2]> (x)", 9),
    case(IMAGES, "y = Slice (x, a, b, c, d)", a=ints(-1, -50), b=ints(-(2**63), -99), c=ints(2, 3), d=ints(-2, -1)),
    case(
        IMAGES, "y = Slice (x, a, b, c, d)", a=ints(4, -1), b=ints(2**31 - 1, 2**63 - 1), c=ints(2, 3), d=ints(-1, -2)
    ),
    case(IMAGES, "y = Slice (x, a, b, c, d)", a=ints(4, 1), b=ints(0, 2**63 - 1), c=ints(2, -1), d=ints(-1, 3)),
    case(IMAGES, "y = Pad <pads = [0, 0, 1, -2, 0, 1, 0, 3], value = 2.5> (x)", 9),
    *(
        case(IMAGES, f'y = Pad <mode = "{mode}"> (x, a, "", b)', a=ints(2, -1, 3, 2), b=ints(2, -1))
        for mode in ("edge", "reflect")
    ),
    case(IMAGES, "y = Clip <min = -0.5> (x)", 9),
    case(IMAGES, "y = ReduceMean <axes = [0, -1], keepdims = 0> (x)", 11),
    case(IMAGES, "u = Unsqueeze <axes = [3, 0]> (x) y = Squeeze <axes = [0]> (u)", 11),
    case(IMAGES, "a, y, b = Split <axis = -1, num_outputs = 3> (x)"),
    case(IMAGES, "y = Reshape (x, s)", s=ints(0, -1, 0)),
    case(IMAGES, "y = Tile (x, s)", s=ints(2, 1, 0, 3)),
    case(ROWS, "i = Cast <to = 7> (x) y = Pad (i, a, v)", results="int64 y", a=ints(0, 1, 0, 0), v=ints(2**63 - 1)),
    case(ROWS, "y = STFT (x, step, window)", step=np.int64(2), window=floats(4)),
    case(ROWS, "y = Expand (x, s)", s=ints(2, 1, 1)),
    case(ROWS, "y = Gather <axis = 1> (x, i)", i=np.int64(-2)),
    case(ROWS, "v, y = TopK <k = 3> (x)", 9, "int64 y"),
    case(ROWS, "y = CumSum <exclusive = 1, reverse = 1> (x, a)", a=np.int64(-1)),
    case(ROWS, "y = Trilu <upper = 0> (x, k)", k=np.int64(1)),
    case(ROWS, "y = Mod <fmod = 1> (x, m)", m=np.float32(-0.3)),
    case(ROWS, "s = Shape (x) d = Sub (s, k) y = Div (d, k)", results="int64 y", k=np.int64(5)),
    case(ROWS, "s = Shape (x) y = Less (s, k)", results="bool y", k=np.int64(5)),
]


def open_result(results):
    """In ONNX's syntax, a type without brackets has rank 0."""
    return results.replace(" ", "[] ")


@pytest.mark.parametrize(("inputs", "body", "opset", "results", "weights"), CASES)
def test_an_operator_at_two_sizes(inputs, body, opset, results, weights):
    declared, *cases = inputs
    checked(model_of(f"({declared}) => ({open_result(results)}) {{ {body} }}", opset, **weights), *cases)


def test_shape_arithmetic_needs_no_kernel():
    """PyTorch writes `expand(-1, ...)` and a division among heads in this way."""
    body = """s = Shape (x)  is_open = Equal (s, minus)  sizes = Where (is_open, one, s)  total = ReduceProd (sizes)
        half = Div (total, two)  new = Concat <axis = 0> (two, half)  flat = Reshape (x, new)  y = Relu (flat)"""
    model = model_of(f"(float[n, 4] x) => (float[] y) {{ {body} }}", minus=ints(-1), one=ints(1), two=ints(2))
    engine = checked(model, [floats(3, 4)], [floats(8, 4)])
    assert len(engine.explain()) == 1 and engine.outputs[0].shape == (2, "2*x.dim0")


@pytest.mark.parametrize(
    ("operator", "gates", "attributes"),
    [
        ("RNN", 1, 'activations = ["Relu", "LeakyRelu"], activation_alpha = [0.25]'),
        ("GRU", 3, "linear_before_reset = 1"),
        ("GRU", 3, "clip = 0.7"),
        ("LSTM", 4, "clip = 0.7"),
        ("LSTM", 4, "input_forget = 1"),
    ],
)
def test_recurrent_layers_in_both_directions_with_lengths(operator, gates, attributes):
    weights = {"w": floats(2, gates * 5, 3), "r": floats(2, gates * 5, 5) / 2, "b": floats(2, gates * 10)}
    extra, results = (", start, p", "y, h, c") if operator == "LSTM" else ("", "y, h")
    layer = f'{operator} <hidden_size = 5, direction = "bidirectional", {attributes}>'
    node = f"{results} = {layer} (x, w, r, b, lengths, start{extra})"
    declared = ", ".join(f"float[] {name}" for name in results.split(", "))
    text = f"(float[t, n, 3] x, int32[n] lengths, float[2, n, 5] start) => ({declared}) {{ {node} }}"
    cases = [
        [floats(steps, len(ends), 3), np.int32(ends), floats(2, len(ends), 5)]
        for steps, ends in ((4, [4, 1, 0]), (6, [5]))
    ]
    checked(model_of(text, p=floats(2, 15), **weights), *cases, share=1e-4)


@pytest.mark.parametrize("node", ["ReverseSequence (x, ends)", 'RNN <hidden_size = 2> (x, w, r, "", short)'])
def test_lengths_must_fit_their_sequences(node):
    text = f"(float[t, n, 4] x, int64[k] ends) => (float[] y) {{ short = Cast <to = 6> (ends)  y = {node} }}"
    engine = checked(model_of(text, w=floats(1, 2, 4), r=floats(1, 2, 2)), [floats(3, 2, 4), ints(3, 1)])
    for ends in ([4, 1], [-1, 1], [2]):
        with pytest.raises(oarlock.InputError):
            engine.run({"x": floats(3, 2, 4), "ends": ends})


def test_scales_whose_count_is_not_declared():
    text = '(float[n, w] x, float[k] s) => (float[] y) { y = Resize (x, "", s) }'
    checked(model_of(text), [floats(2, 4), scales(1, 1.5)])


@pytest.mark.parametrize("is_centred", [0, 1])
def test_suppression_limits_each_class_and_keeps_empty_boxes(is_centred):
    node = f"y = NonMaxSuppression <center_point_box = {is_centred}> (boxes, scores, most, overlap, least)"
    text = f"(float[n, k, 4] boxes, float[n, 3, k] scores) => (int64[] y) {{ {node} }}"
    boxes, scores = np.abs(floats(2, 60, 4)), floats(2, 3, 60)
    boxes[:, :3], scores[:, :, :3] = 0, [5, 6, 7]
    model = model_of(text, most=ints(9), overlap=scales(0.2), least=scales(0.1))
    checked(model, [boxes, scores], [boxes[:1, 3:], scores[:1, :, 3:]], [boxes, scores - 100])


@pytest.mark.parametrize("step", [1, 2])
def test_a_scatter_along_a_range(step):
    text = """(float[n, 9] x, int64 start, int64 end, float[n, k] updates) => (float[] y) {
        run = Range (start, end, step)  row = Unsqueeze (run, zero)  shape = Shape (updates)
        indices = Expand (row, shape)  y = ScatterElements <axis = -1> (x, indices, updates)
    }"""
    cases = [[floats(2, 9), np.int64(start), np.int64(start + 3 * step), floats(2, 3)] for start in (4, 0, -2)]
    engine = checked(model_of(text, step=np.int64(step), zero=ints(0)), *cases)
    assert any("scatter" in each.kernel for each in engine.explain()) == (step != 1)
    with pytest.raises(oarlock.InputError):
        engine.run({"x": floats(2, 9), "start": 8, "end": 8 + 3 * step, "updates": floats(2, 3)})


def test_half_precision_runs_on_generated_code():
    text = "(float16[n, 8] x) => (float16[] y) { product = MatMul (x, w)  y = Softmax (product) }"
    engine = checked(model_of(text, w=floats(8, 5).astype(np.float16)), [floats(3, 8).astype(np.float16)], share=2e-3)
    assert {step.backend for step in engine.explain()} == {"cpu"}


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('y = GridSample <mode = "cubic"> (x, x)', "GridSample.*'cubic'"),
        ("y = RandomNormalLike <seed = 1.0> (x)", "RandomNormalLike with 'seed'"),
        ("y = Cast <to = 17> (x)", "float8e4m3fn"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(body, message):
    with pytest.raises(oarlock.UnsupportedError, match=message):
        engine_for(model_of(f"(float[1, 1, 2, 2] x) => (float[] y) {{ {body} }}"))
