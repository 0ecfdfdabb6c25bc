"""Rewrites a function's statements and logical operators as calls, with a closure for each part that may not run."""

import ast
import copy
from collections.abc import Sequence
from typing import Any

from oarlock.paddle.jit.conversion.jumps import JumpRemover, jumps_out_of
from oarlock.paddle.jit.conversion.names import RUNTIME, Definition, Liveness, bound_in, in_scope

# These look at the frame that calls them, which would be another.
_FRAME_READERS = ("locals", "vars", "eval", "exec")


def rewrite(definition: Definition) -> None:
    """Changes the tree. It leaves alone the few kinds of function whose meaning it could not keep."""
    if isinstance(definition, ast.Lambda):
        if not _must_stay([definition.body]):
            definition.body = _Rewriter(definition, []).visit(definition.body)
    elif not _must_stay(definition.body):
        definition.body = _Rewriter(definition, definition.body).function_body()


def _must_stay(body: Sequence[ast.AST]) -> bool:
    for node in in_scope(body):
        match node:
            case ast.Yield() | ast.YieldFrom():
                return True
            case ast.Call(ast.Name(name), arguments) if name in _FRAME_READERS and not (name == "vars" and arguments):
                return True
            case ast.Try(finalbody=block) if any(jumps_out_of(block)):
                return True
    return False


class _Rewriter(ast.NodeTransformer):
    def __init__(self, definition: Definition, body: list[ast.stmt]) -> None:
        self._parameters = [*definition.args.posonlyargs, *definition.args.args]
        nodes = list(in_scope(body))
        self._globals = {name for node in nodes if isinstance(node, ast.Global) for name in node.names}
        self._nonlocals = {name for node in nodes if isinstance(node, ast.Nonlocal) for name in node.names}
        jumps = JumpRemover()
        # Before what can never run is dropped, since that too makes a variable local.
        self._locals = bound_in(body)
        self._body, self._stops = body and jumps.function_body(body), jumps.stops
        self._live = Liveness(self._body, self._globals | self._nonlocals, self._stops).live

    def function_body(self) -> list[ast.stmt]:
        own = (self._locals | bound_in(self._body)) - self._globals - self._nonlocals
        # A closure can share only a variable that the function itself is seen to bind.
        bindings = ast.parse(f"if 0: {' = '.join(sorted(own))} = 0").body
        return [*self._declarations(self._globals | self._nonlocals), *_unplaced(bindings), *self._block(self._body)]

    def visit_If(self, node: ast.If) -> list[ast.stmt]:
        unused = self._unused(node, [*node.body, *node.orelse])
        sides = [self._closure("then", node.body), self._closure("otherwise", node.orelse)]
        return _statements(node, sides, "branch", [self._condition(node.test)], unused)

    def visit_While(self, node: ast.While) -> list[ast.stmt]:
        unused, test = self._unused(node, [node]), node.test
        if node in self._stops:
            test = ast.BoolOp(ast.And(), [ast.UnaryOp(ast.Not(), ast.Name(self._stops[node], ast.Load())), test])
        tester = self._closure("test", [], bound_in([test]))
        tester.body.append(ast.Return(self._condition(test)))
        return _statements(node, [tester, self._closure("turn", node.body)], "loop", [], unused)

    def visit_For(self, node: ast.For) -> list[ast.stmt]:
        unused, item = self._unused(node, [node.target, *node.body]), f"{RUNTIME}item"
        taking = ast.copy_location(ast.Assign([node.target], ast.Name(item, ast.Load())), node)
        turn = self._closure("turn", [taking, *node.body])
        turn.args.args = [ast.arg(item)]
        stop = _delayed(ast.Name(self._stops[node], ast.Load()) if node in self._stops else ast.Constant(False))
        return _statements(node, [turn], "iterate", [self.visit(node.iter), stop], unused)

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        source = ast.Constant(ast.unparse(node))
        node.test = _helper("asserted", self._condition(node.test), source)
        return node

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return node if node.id.startswith(RUNTIME) else _checked(node)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.generic_visit(node)
        return _checked(node)

    def visit_AugAssign(self, node: ast.AugAssign) -> list[ast.AST]:
        """Its target is read too."""
        if not isinstance(node.target, ast.Name):
            return [self.generic_visit(node)]
        reading = ast.Assign([node.target], _checked(ast.Name(node.target.id, ast.Load())))
        return [ast.copy_location(reading, node), self.generic_visit(node)]

    def visit_MatchValue(self, node: ast.pattern) -> ast.AST:
        """A pattern can hold no call."""
        return node

    visit_MatchClass = visit_MatchMapping = visit_MatchValue

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        """A shared variable can have no annotation."""
        plain = ast.Pass() if node.value is None else ast.Assign([node.target], node.value)
        return self.generic_visit(ast.copy_location(plain, node))

    def visit_Global(self, node: ast.stmt) -> ast.AST:
        return ast.copy_location(ast.Pass(), node)

    visit_Nonlocal = visit_Global

    def visit_FunctionDef(self, node: Definition) -> ast.AST:
        rewrite(node)
        return node

    visit_Lambda = visit_FunctionDef

    def visit_ClassDef(self, node: ast.stmt) -> ast.AST:
        return node

    visit_AsyncFunctionDef = visit_ClassDef

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if isinstance(node.func, ast.Name) and node.func.id == "super" and not node.args and self._parameters:
            node.args = [ast.Name(name, ast.Load()) for name in ("__class__", self._parameters[0].arg)]
            return node
        self.generic_visit(node)
        node.func = _helper("converted", node.func)
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        if not isinstance(node.slice, ast.Tuple):
            node.value = _helper("indexable", node.value)
        return _checked(node)

    def visit_comprehension(self, node: ast.comprehension) -> ast.AST:
        self.generic_visit(node)
        node.iter = _helper("not_growing", node.iter)
        return node

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        if bound_in([node.body, node.orelse]):
            return self.generic_visit(node)
        sides = (_delayed(self.visit(side)) for side in (node.body, node.orelse))
        return ast.copy_location(_helper("choose", self._condition(node.test), *sides), node)

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        if bound_in(node.values[1:]):
            return self.generic_visit(node)
        *leading, result = map(self.visit, node.values)
        for operand in reversed(leading):
            result = _helper("both" if isinstance(node.op, ast.And) else "either", operand, _delayed(result))
        return ast.copy_location(result, node)  # type: ignore[no-any-return]

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        if isinstance(node.op, ast.Not):
            return ast.copy_location(_helper("negation", self._condition(node.operand)), node)
        return self.generic_visit(node)

    def visit_Compare(self, node: ast.Compare) -> Any:
        """A chain is a hidden `and`. It is spelled out if reading its middle twice does no harm."""
        if len(node.ops) == 1 or any(
            isinstance(each, ast.Call | ast.NamedExpr) for each in in_scope(node.comparators[:-1])
        ):
            self.generic_visit(node)
            if not any(isinstance(op, ast.Is | ast.IsNot) for op in node.ops):
                node.left, *node.comparators = (_helper("not_growing", each) for each in (node.left, *node.comparators))
            elif isinstance(last := node.comparators[-1], ast.Constant) and isinstance(last.value, bool):
                node.left = _helper("untraced_flag", node.left)
            return node
        links = zip([node.left, *node.comparators], node.ops, node.comparators, strict=False)
        pairs: list[ast.expr] = [ast.Compare(copy.deepcopy(a), [op], [b]) for a, op, b in links]
        return self.visit(ast.copy_location(ast.BoolOp(ast.And(), pairs), node))

    def _condition(self, test: ast.expr) -> ast.expr:
        """Where only its truth matters, the operands of `and` and `or` need not be alike."""
        return self.visit(_as_truth(test))  # type: ignore[no-any-return]

    def _block(self, block: Sequence[ast.stmt]) -> list[ast.stmt]:
        results = map(self.visit, block)
        return [each for result in results for each in (result if isinstance(result, list) else [result])]

    def _closure(self, role: str, block: Sequence[ast.stmt], bound: set[str] | None = None) -> ast.FunctionDef:
        (closure,) = _unplaced(ast.parse(f"def {RUNTIME}{role}(): pass").body)
        assert isinstance(closure, ast.FunctionDef)
        closure.body += self._declarations(bound or bound_in(block))
        closure.body += self._block(block)
        return closure

    def _declarations(self, names: set[str]) -> list[ast.stmt]:
        shared = sorted(names - self._globals)
        declared: list[ast.stmt] = [ast.Global(sorted(self._globals))] if self._globals else []
        return [*declared, ast.Nonlocal(shared)] if shared else declared

    def _unused(self, statement: ast.stmt, parts: Sequence[ast.AST]) -> ast.expr:
        return ast.Tuple([ast.Constant(name) for name in sorted(bound_in(parts) - self._live[statement])], ast.Load())


def _as_truth(test: ast.expr) -> ast.expr:
    if isinstance(test, ast.BoolOp):
        test.values = [
            each if isinstance(each, ast.BoolOp) else _truth_of(each) for each in map(_as_truth, test.values)
        ]
    return test


def _truth_of(operand: ast.expr) -> ast.expr:
    return _helper("truth", operand)


def _helper(name: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(ast.Attribute(ast.Name(RUNTIME, ast.Load()), name, ast.Load()), list(arguments), [])


def _checked(node: ast.Name | ast.Attribute | ast.Subscript) -> ast.expr:
    return _helper("read", node) if isinstance(node.ctx, ast.Load) else node


def _delayed(value: ast.expr) -> ast.expr:
    return ast.Lambda(ast.arguments([], [], None, [], [], None, []), value)


def _statements(
    original: ast.stmt, closures: list[ast.FunctionDef], helper: str, leading: list[ast.expr], unused: ast.expr
) -> list[ast.stmt]:
    call = ast.Expr(_helper(helper, *leading, *(ast.Name(each.name, ast.Load()) for each in closures), unused))
    statements: list[ast.stmt] = [*closures, call]
    for each in statements if hasattr(original, "lineno") else ():
        # A traceback then shows the statement's first line alone.
        each.lineno = each.end_lineno = original.lineno
        each.col_offset = each.end_col_offset = original.col_offset
    return statements


def _unplaced(statements: list[ast.stmt]) -> list[ast.stmt]:
    """They then take the line of what holds them."""
    for node in (node for statement in statements for node in ast.walk(statement)):
        for attribute in node._attributes:
            delattr(node, attribute)
    return statements
