"""Groups of one structure share a kernel, in one model and across models, and no others do."""

import re

import numpy as np
import pytest

from oarlock import primitives as p
from oarlock.backends.cpu import kernels
from oarlock.codegen import machine_code
from oarlock.ir import Value
from oarlock.ir.types import FLOAT32, INT8, UINT8
from oarlock.recent import Recent
from tests.support.graphs import Compiled, conv, grid, random_array, tensor, weight
from tests.support.kernel_audit import audit_kernels

IMAGE, SIZES = tensor("n", "h", "w", 16), grid(n=[2], h=[5], w=[9])


@pytest.fixture
def forget(monkeypatch):
    def forget():
        monkeypatch.setattr(kernels, "_TEMPLATES", Recent(256))
        monkeypatch.setattr(machine_code, "_OBJECTS", Recent(256))

    forget()
    return forget


def calls_of(monkeypatch, module, name):
    calls, function = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *arguments: calls.append(arguments) or function(*arguments))
    return calls


def random_constant(seed, *shape, dtype=FLOAT32):
    return Value.constant(random_array(shape, dtype, np.random.default_rng(seed)))


def layer(x, seed):
    y = p.add(conv(x, random_constant(seed, 1, 1, 16, 16)), random_constant(seed, 1, 1, 1, 16))
    return p.minimum(p.tanh(y), 1 / (seed + 2))


def test_like_layers_are_emitted_once_and_keep_their_own_weights(target, forget, monkeypatch):
    emitted = calls_of(monkeypatch, kernels, "emit_kernel")
    compiled = Compiled(target, lambda x: [layer(x, seed) for seed in range(4)], IMAGE)
    compiled.check(SIZES)
    assert (len(compiled.steps), len(emitted)) == (4, 1)


def test_a_layer_has_one_kernel_anywhere_in_a_chain(target):
    compiled = Compiled(target, lambda x: layer(layer(layer(x, 0), 1), 2), IMAGE)
    compiled.check(grid(n=[2], h=[5, 70], w=[9]))
    assert (len(compiled.steps), len({step.kernel for step in compiled.steps})) == (3, 1)


def test_a_model_with_other_weights_needs_no_new_code(target, forget, monkeypatch):
    Compiled(target, lambda x: layer(x, 0), IMAGE)
    emitted, compiled = calls_of(monkeypatch, kernels, "emit_kernel"), calls_of(monkeypatch, machine_code, "_emit")
    Compiled(target, lambda x: layer(x, 1), IMAGE).check(SIZES)
    assert emitted == compiled == []


def test_the_pool_is_compiled_once_for_all_models(targets, forget, monkeypatch):
    compiled = calls_of(monkeypatch, machine_code, "_emit")
    for function in (p.softmax, p.tanh):
        Compiled(targets[0], function, IMAGE).check(SIZES)
    assert sum(bool(re.search("define .*@run_bands", text)) for text, *_ in compiled) == 1


def test_another_model_shares_a_kernel_and_its_image_does_not_show_it(targets, forget, monkeypatch):
    emitted = calls_of(monkeypatch, kernels, "emit_kernel")

    def build():
        emitted.clear()
        model = Compiled(targets[0], lambda x: [p.softmax(x), layer(x, 0)], IMAGE)
        model.check(SIZES)
        (stage,) = model.plan.block.stages
        return len(emitted), stage.executable.image, stage.executable.weights.digests

    count, *alone = build()
    forget()
    Compiled(targets[0], lambda x: layer(x, 1), IMAGE)
    assert build() == (count - 1, *alone)


def test_products_of_other_lengths_and_epilogues_share_their_inner_loops(target):
    def routines(*depths):
        def layers(*inputs):
            return [p.add(p.tanh(conv(x, weight(1, 1, x.shape[3], 96))), x.shape[3]) for x in inputs]

        model = Compiled(target, layers, *(tensor("n", "h", "w", depth) for depth in depths))
        model.check(SIZES)
        return {name for name in model.plan.block.stages[0].executable.image.exports if name.startswith("sums_")}

    assert routines(120, 128, 136) == routines(120) != set()


def product_of_bytes(x, high, dtype=UINT8, seed=0):
    small = p.quantize(p.multiply(x, 200), low=0, high=high, ties="even", dtype=dtype)
    return p.integer_matmul(small, random_constant(seed, 1, 1, 16, 24, dtype=INT8))


def limited(x, limit):
    return p.maximum(x, Value.constant(np.full((1, 1, 1, 16), limit, FLOAT32)))


NEAR_TWINS = {
    "a limit that is NaN": lambda x: [limited(x, 0.5), limited(x, np.nan)],
    "one operand twice": lambda x: [p.add(p.multiply(x, weight(1, 1, 1, 16)), x), p.multiply(x, x)],
    "an attribute": lambda x: [p.layer_norm(x, epsilon=0.5), p.layer_norm(x, epsilon=2.0)],
    "a view": lambda x: [p.tanh(p.narrow(x, 3, start, 8)) for start in (0, 8)],
    "the place in a concat": lambda x: p.concat(layer(x, 0), layer(x, 1), axis=3),
    "the range of bytes": lambda x: [product_of_bytes(x, 127), product_of_bytes(x, 255)],
    "the sums of weights": lambda x: [product_of_bytes(x, 127, INT8, seed) for seed in range(2)],
}


@pytest.mark.parametrize("name", NEAR_TWINS)
def test_groups_that_differ_a_little(target, name, monkeypatch):
    audited = audit_kernels(monkeypatch)
    Compiled(target, NEAR_TWINS[name], IMAGE).check(SIZES)
    assert len(audited) > 1
