"""Writes small `.nb` files, without Paddle-Lite."""

import struct

import flatbuffers
import numpy as np

KERNEL = "__@kernel_type_attr@__"
_DTYPES = {"int16": 1, "int32": 2, "int64": 3, "float32": 5, "int8": 21}


def _build(builder, thing):
    """A dict is a table, by the positions of its fields. A NumPy number is a scalar field."""
    if isinstance(thing, str):
        return builder.CreateString(thing)
    if isinstance(thing, np.ndarray):
        return builder.CreateNumpyVector(thing)
    if isinstance(thing, list):
        # The same object twice is stored once.
        built = {id(item): _build(builder, item) for item in {id(item): item for item in thing}.values()}
        builder.StartVector(4, len(thing), 4)
        for item in reversed(thing):
            builder.PrependUOffsetTRelative(built[id(item)])
        return builder.EndVector()
    offsets = {field: _build(builder, part) for field, part in thing.items() if not isinstance(part, np.generic)}
    builder.StartObject(max(thing, default=0) + 1)
    for field, part in thing.items():
        if field in offsets:
            builder.PrependUOffsetTRelativeSlot(field, offsets[field], 0)
        else:
            getattr(builder, f"Prepend{part.dtype.name.capitalize()}Slot")(field, part.item(), None)
    return builder.EndObject()


def flatbuffer(root):
    builder = flatbuffers.Builder()
    builder.Finish(_build(builder, root))
    return bytes(builder.Output())


def _attribute(name, value):
    if isinstance(value, list):
        code, field, stored = (4, 6, np.float32) if isinstance(value[0], float) else (3, 5, np.int32)
    else:
        layouts = {int: (0, 2, np.int32), float: (1, 3, np.float32), str: (2, 4, str), bool: (6, 8, np.bool_)}
        code, field, stored = layouts[type(value)]
    return {0: name, 1: np.int32(code), field: stored(value)}


def op(type, inputs, outputs, /, target=4, **attrs):
    slots = ([{0: slot, 1: [name]} for slot, name in given.items()] for given in (inputs, outputs))
    attrs[KERNEL] = f"{type}/def/{target}/1/1"
    return {0: type, 1: next(slots), 2: next(slots), 3: [_attribute(*attr) for attr in attrs.items()]}


def parameter(name, array, dims=None):
    tensor = {2: np.int64(dims or array.shape), 3: np.int32(_DTYPES[array.dtype.name]), 4: array.ravel().view(np.int8)}
    return {1: name, 2: np.uint8(1), 3: tensor}


def container(program, parameters, format=2):
    start = struct.pack("<H16sQ", format, b"v2.13-rc", len(program)) + program
    if format == 1:
        return start + flatbuffer({0: parameters})
    records = [struct.pack("<II", len(record) + 4, 4) + record for record in map(flatbuffer, parameters)]
    return start + struct.pack("<HHHHI", 0, 0, 6, len(records), 0) + b"".join(records)


def program(ops, shape):
    """From `x` to `y`. Every variable is declared as `x` is, which is as wrong as in a file for ARM."""
    feed, fetch = op("feed", {"X": "feed"}, {"Out": "x"}, col=0), op("fetch", {"X": "y"}, {"Out": "fetch"}, col=0)
    names = {"x", *(slot[1][0] for each in ops for slot in each[2])}
    dense = {0: np.int32(7), 2: {0: {0: np.int32(5), 1: np.int64(shape)}}}
    holders = [{0: name, 1: {0: np.int32(kind)}} for name, kind in (("feed", 9), ("fetch", 10))]
    return flatbuffer({0: [{2: [*holders, *({0: name, 1: dense} for name in sorted(names))], 3: [feed, *ops, fetch]}]})


def nb_bytes(ops, weights, shape=(-1, 2), format=2):
    return container(program(ops, shape), [parameter(*weight) for weight in weights.items()], format)


def affine_nb(weight, bias, format=2, **attrs):
    layer = op("fc", {"Input": "x", "W": "w", "Bias": "b"}, {"Out": "y"}, in_num_col_dims=1, **attrs)
    return nb_bytes([layer], {"w": np.float32(weight), "b": np.float32(bias)}, format=format)
