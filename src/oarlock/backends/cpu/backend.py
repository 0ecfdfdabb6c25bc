"""Which nodes the CPU back end takes, and the path from a segment to machine code."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from oarlock import primitives as p
from oarlock.backends.cpu.kernels import ANCHORS, template_for
from oarlock.backends.cpu.kernels.structure import structure_of
from oarlock.backends.cpu.rewrites import bf16, int16
from oarlock.backends.cpu.rewrites.layers import CONVS, is_product
from oarlock.backends.cpu.rewrites.prepare import prepare
from oarlock.backends.cpu.runtime import abi
from oarlock.backends.cpu.runtime.entry import define_entry, define_shared
from oarlock.backends.cpu.runtime.executable import NativeSegment
from oarlock.backends.cpu.runtime.steered import Layout, SteeredSegment
from oarlock.backends.cpu.runtime.steering import define_steering
from oarlock.backends.cpu.schedule.bands import Band, Whole
from oarlock.backends.cpu.schedule.chains import Chain, find_chains
from oarlock.backends.cpu.schedule.fp16 import choose_halves
from oarlock.backends.cpu.schedule.pitches import choose_pitches
from oarlock.backends.cpu.schedule.table import Launch, make_schedule
from oarlock.backends.device_neutral.fusion import Group, fuse
from oarlock.backends.device_neutral.refusals import kernel_refusal
from oarlock.backends.device_neutral.storage import Storage, Weights
from oarlock.backends.device_neutral.views import viewed
from oarlock.backends.interface import LOOP_BODY, Progress, Step, steering_step
from oarlock.codegen.helpers import Helpers
from oarlock.codegen.linker import link
from oarlock.codegen.machine_code import start_compiling
from oarlock.codegen.module import Module
from oarlock.codegen.targets import Target
from oarlock.ir import Graph, Node, Symbol
from oarlock.ir.types import is_integer, static_shape

_LINES_PER_PIECE, _MOST_HELPERS = 2500, 8


class Generated(NamedTuple):
    """What the caller of a segment's entry functions needs to know."""

    symbols: list[Symbol]
    steps: list[Step]
    weights: Weights
    # Only for a segment that steers itself.
    layout: Layout | None


@dataclass
class CpuBackend:
    target: Target
    precision: str = "fp32"
    # Paddle's operators whose operands and results stay in float32 under any precision.
    float_ops: Collection[str] = ()
    name: str = "cpu"

    def refusal(self, node: Node) -> str | None:
        has_halves = any(value.dtype == np.float16 for value in (*node.inputs, node.output))
        if has_halves and not self.target.instructions.converts_halves:
            return f"there is no kernel for {node.op.name} of float16 on {self.target.name}"
        dtypes = {value.dtype.name for value in (*node.inputs, node.output)}
        if self.target.has_bf16 and node.op in (p.cast, *p.VIEWS) and dtypes - {"float32"} == {"bfloat16"}:
            return None
        if node.op in CONVS and static_shape(node.inputs[1].shape) is None:
            return "the size of the filter is not constant"
        # The type rules of these admit only the integers that their kernels take.
        on_bytes = node.op in (p.integer_conv, p.integer_matmul, p.pool) and is_integer(node.output.dtype)
        return None if on_bytes else kernel_refusal(node)

    def compile(self, segment: Graph, progress: Progress) -> NativeSegment | SteeredSegment:
        module, pieces = Module(self.target), []
        # LLVM and NumPy both leave the GIL free for most of their time.
        with Helpers(_MOST_HELPERS) as helpers:

            def hand_over(least_lines: int) -> None:
                if module.pending_lines > least_lines:
                    pieces.append(start_compiling(module.take_piece(), self.target, helpers))

            symbols, steps, constants, layout = self.generate(segment, module, progress, hand_over)
            hand_over(0)
            pieces.append(start_compiling(module.unoptimized_piece(), self.target, helpers, optimized=False))
            weights = constants.pack()
        code = link([piece.result() for piece in pieces]), weights, [value.type for value in segment.outputs], steps
        return SteeredSegment(*code, layout) if layout else NativeSegment(*code, symbols)

    def generate(
        self, segment: Graph, module: Module, progress: Progress, hand_over: Callable[[int], None] = lambda lines: None
    ) -> Generated:
        """Defines the segment's kernels, the pool and the entry functions in `module`.

        `hand_over` may take a piece of it, if that would have more than so many lines.
        """
        weights, steps = Weights(), list[Step]()

        def define_block(block: Graph, name: str, within: tuple[str, ...]) -> list[Symbol]:
            in_loop = LOOP_BODY in within
            chains, storage = self._arrange(block, weights)
            launches: list[Launch] = []
            parts, first_step = [pair for chain in chains for pair in _parts(chain, storage)], len(steps)
            for group, part in parts:
                progress(f"compiling kernel {len(steps) + 1} of {first_step + len(parts)} to {self.target.name}")
                structure, values = structure_of(self.target, storage, group, part)
                launches.append(launch := template_for(structure).apply(values, storage, module))
                # No one counts a loop's turns.
                step = group.describe(self.name, launch.function, 0 if in_loop else launch.flops)
                steps.append(replace(step, within=within))
                hand_over(_LINES_PER_PIECE)
            hand_over(_LINES_PER_PIECE // 4)
            return define_entry(module, block, make_schedule(chains, launches, storage, first_step), name, in_loop)

        define_shared(module)
        # By itself, this piece is the same for every segment, and so is compiled once in a process.
        hand_over(0)
        if not any(isinstance(node.op, p.Control) for node in segment.nodes):
            return Generated(define_block(segment, abi.RUN, ()), steps, weights, None)
        layout = define_steering(
            module, segment, define_block, lambda node, within: steps.append(steering_step(node, self.name, within))
        )
        return Generated(layout.given, steps, weights, layout)

    def _arrange(self, block: Graph, weights: Weights) -> tuple[list[Chain], Storage]:
        rounds = self.precision == "bf16" and self.target.has_bf16
        prepare(block, self.target, lambda node: rounds and bf16.gains(node, self.float_ops))
        if rounds:
            bf16.separate_inputs(block, self.float_ops)
        if self.precision == "int16":
            int16.use_int16(block, self.target, self.float_ops)
        groups = fuse(block, ANCHORS)
        narrowed = bf16.choose_bfloats(block, groups, self.float_ops) if rounds else {}
        pitches = choose_pitches(block, groups, self.target.machine)
        chains = find_chains(block, groups, self.target.machine, narrowed, pitches)
        halves = self.precision == "fp16" and self.target.instructions.converts_halves
        return chains, Storage(
            block, groups, choose_halves(chains, self.float_ops) if halves else (), narrowed, weights, pitches
        )


def _parts(chain: Chain, storage: Storage) -> Iterator[tuple[Group, Whole]]:
    """Outside a window the shifts are zero. Adding them all the same gives a layer one kernel anywhere in a chain."""
    before = None
    for stage in chain.stages:
        own, anchor = storage.placement(stage.result).buffer, stage.group.anchor
        if before is None and anchor and is_product(anchor):
            before = place.buffer if (place := storage.placements.get(viewed(anchor.inputs[0]))) else None
        yield stage.group, Band(stage.shape[:2], before, own) if len(chain.stages) > 1 else Whole()
        before = own if stage.windowed else None
