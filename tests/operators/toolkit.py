"""What a case builds its model with: the `paddle` module, and a few short cuts."""

from functools import partial

import numpy as np


class Toolkit:
    def __init__(self, paddle):
        self._paddle = paddle
        self._rng = np.random.default_rng(0)
        self.F = paddle.nn.functional
        self.gelu, self.sigmoid = self.F.gelu, self.F.sigmoid

    def __getattr__(self, name):
        return getattr(self._paddle, name)

    def weight(self, *shape, low=-1, high=1):
        values = self._rng.uniform(low, high, shape).astype(np.float32)
        return self.static.create_parameter(shape, "float32", default_initializer=self.nn.initializer.Assign(values))

    def ints(self, *values):
        return self.assign(np.array(values, np.int32))


class LegacyToolkit(Toolkit):
    """Paddle 3.3 has moved some functions to C++, where they write PIR only. Stand-ins take their place."""

    def __init__(self, paddle):
        super().__init__(paddle)
        self._given_attributes = {}
        for name in ("abs", "exp", "floor", "log", "logical_not", "rsqrt", "sigmoid", "sqrt", "tanh"):
            setattr(self, name, partial(self._apply, name))
        for name in ("bmm", "greater_than", "logical_and", "logical_or", "logical_xor"):
            setattr(self, name, partial(self._apply, name))
        for name, short in (("multiply", "mul"), ("maximum", "max"), ("minimum", "min")):
            setattr(self, name, partial(self._apply, f"elementwise_{short}"))
        self.gelu = lambda x, approximate=False: self._apply("gelu", x, approximate=approximate)

    def _apply(self, operator, *operands, **attrs):
        return self._append(operator, dict(zip("XY", operands, strict=False)), "Out", {}, attrs)

    def _append(self, operator, inputs, results, overwritten, attrs):
        block = self.static.default_main_program().global_block()
        outputs = {slot: block.create_var(dtype="float32") for slot in results.split()}
        block.append_op(type=operator, inputs=inputs, outputs=outputs | overwritten, attrs=attrs)
        return next(iter(outputs.values()))

    def matmul(self, x, y, transpose_x=False, transpose_y=False):
        return self._apply("matmul_v2", x, y, trans_x=transpose_x, trans_y=transpose_y)

    def sum(self, x, axis=None, dtype=None, keepdim=False):
        axes = np.atleast_1d([] if axis is None else axis).tolist()
        attrs = {"dim": axes, "keep_dim": keepdim, "reduce_all": not axes}
        if dtype:
            attrs |= {"in_dtype": x.dtype, "out_dtype": self.base.framework.convert_np_dtype_to_dtype_(dtype)}
        return self._apply("reduce_sum", x, **attrs)

    def legacy(self, operator, inputs, results="Out", overwritten=None, **attrs):
        """An operator that is saved with these attributes and no others. Returns its first result."""
        result = self._append(operator, inputs, results, overwritten or {}, attrs)
        self._given_attributes[result.name] = set(attrs)
        return result

    def legacy_results(self, operator, inputs, results, **attrs):
        """Like `legacy`, but returns every result. `results` maps each slot to its number of tensors."""
        block = self.static.default_main_program().global_block()
        outputs = {slot: [block.create_var(dtype="float32") for _ in range(n)] for slot, n in results.items()}
        block.append_op(type=operator, inputs=inputs, outputs=outputs, attrs=attrs)
        variables = [variable for slot in outputs.values() for variable in slot]
        self._given_attributes[variables[0].name] = set(attrs)
        return variables

    def drop_default_attributes(self, graph):
        program = self.base.proto.framework_pb2.ProgramDesc.FromString(graph.read_bytes())
        for op in program.blocks[0].ops:
            for name in {name for slot in op.outputs for name in slot.arguments} & self._given_attributes.keys():
                for attr in [attr for attr in op.attrs if attr.name not in self._given_attributes[name]]:
                    op.attrs.remove(attr)
        graph.write_bytes(program.SerializeToString())
