"""The rewrite driver, the verifier, the printer and pickling."""

import pickle

import pytest

from oarlock import primitives as p
from oarlock.ir import Builder, Origin, Value
from oarlock.ir.printer import format_graph
from oarlock.ir.rewrite import rewrite
from oarlock.ir.verifier import verify
from tests.support.graphs import build, op_names, tensor


def sink_negation(graph, node):
    inner = node.op is p.tanh and node.inputs[0].made_by(p.negate)
    return p.negate(p.tanh(inner.inputs[0])) if inner else None


def test_one_sweep_carries_a_rewrite_along_a_chain():
    graph = build(lambda x: p.tanh(p.tanh(p.negate(x))), tensor(3))
    graph.nodes[-1].origin = Origin("last")
    assert rewrite(Builder(graph), [sink_negation])
    verify(graph)
    assert op_names(graph) == ["tanh", "tanh", "negate"]
    assert graph.outputs[0].node.origin == Origin("last")
    assert not rewrite(Builder(graph), [sink_negation])


def test_a_replaced_nodes_operand_stays_while_it_has_other_uses():
    graph = build(lambda x: (y := p.negate(x), p.tanh(y)), tensor(3))
    rewrite(Builder(graph), [sink_negation])
    verify(graph)
    assert op_names(graph) == ["negate", "tanh", "negate"]


def test_what_a_rule_builds_and_abandons_is_removed():
    def abandon(graph, node):
        p.exp(p.exp(node.inputs[0]))

    graph = build(p.tanh, tensor(3))
    assert not rewrite(Builder(graph), [abandon])
    verify(graph)
    assert op_names(graph) == ["tanh"]


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda graph: graph.nodes.reverse(), "before it is made"),
        (lambda graph: graph.nodes.append(graph.nodes[0]), "not the one maker"),
        (lambda graph: graph.inputs[0].users.clear(), "wrong users"),
        (lambda graph: graph.outputs.append(Value(tensor(3))), "nothing makes the output"),
    ],
)
def test_the_verifier_finds_damage(damage, complaint):
    graph = build(lambda x: p.exp(p.tanh(x)), tensor(3))
    verify(graph)
    damage(graph)
    with pytest.raises(AssertionError, match=complaint):
        verify(graph)


def test_printing():
    graph = build(lambda x: p.add(p.reshaped(x, (4,)), 2), tensor("n"))
    assert format_graph(graph).splitlines() == [
        "input 'input0': float32[n]",
        "guard n == 4",
        "%0: float32[4] = reshape('input0', shape=(4,))",
        "%1: float32[4] = add(%0, float32[1]{2.0})",
        "output 'output0' = %1",
    ]


def test_a_graph_deeper_than_the_stack_pickles():
    def chain(x, y):
        for _ in range(3000):
            x = p.add(x, y)
        return x

    graph = build(chain, tensor("m"), tensor("n"))
    copy = pickle.loads(pickle.dumps(graph))
    verify(copy)
    assert format_graph(copy) == format_graph(graph)
    assert copy.nodes[0].op is p.add
