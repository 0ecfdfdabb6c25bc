"""The instruction sets that code can be generated for."""

import sys
from dataclasses import dataclass, replace
from pathlib import Path

from numpy._core._multiarray_umath import __cpu_features__

from oarlock.errors import UnsupportedError


@dataclass(frozen=True)
class Target:
    name: str
    # Float32 lanes of one vector register, and how many such registers there are.
    lanes: int
    registers: int
    has_fma: bool
    llvm_cpu: str
    # What the host needs, under NumPy's names. Asking LLVM would cost a warm start 50 MB.
    host_features: tuple[str, ...]
    # Further instructions that may be used, under LLVM's names. Only products of bytes and of bfloat16 need them.
    extensions: tuple[str, ...] = ()
    triple: str = "x86_64-unknown-linux-gnu"

    @property
    def is_arm(self) -> bool:
        return self.triple.startswith("aarch64")

    @property
    def has_vnni(self) -> bool:
        return "avx512vnni" in self.extensions or "avxvnni" in self.extensions

    @property
    def has_sdot(self) -> bool:
        return "dotprod" in self.extensions

    @property
    def has_bf16(self) -> bool:
        return "avx512bf16" in self.extensions

    @property
    def converts_halves(self) -> bool:
        return self.is_arm or "F16C" in self.host_features


_AVX2 = ("AVX2", "FMA3", "F16C")
_AVX512 = (*_AVX2, "AVX512F", "AVX512VL", "AVX512BW", "AVX512DQ", "AVX512CD")
_EXTENSIONS = {"avx512": ("avx512vnni", "avx512bf16"), "avx2": ("avxvnni",), "neon": ("dotprod",)}
_AVX512_EXTENSIONS = tuple(name for name in _EXTENSIONS["avx512"] if __cpu_features__.get(name.upper()))
_NEON_EXTENSIONS = _EXTENSIONS["neon"] if __cpu_features__.get("ASIMDDP") else ()

# The fastest comes first. AVX-512 and NEON take the extensions that the host has.
TARGETS = {
    target.name: target
    for target in (
        Target("avx512", 16, 32, True, "x86-64-v4", _AVX512, _AVX512_EXTENSIONS),
        Target("avx2", 8, 16, True, "x86-64-v3", _AVX2),
        Target("sse2", 4, 16, False, "x86-64", ("SSE2",)),
        Target("neon", 4, 32, True, "generic", ("ASIMD",), _NEON_EXTENSIONS, "aarch64-unknown-linux-gnu"),
    )
}


def host_targets() -> list[Target]:
    found = [target for target in TARGETS.values() if all(map(__cpu_features__.get, target.host_features))]
    # Windows calls functions in another way, and other systems on ARM keep a register that this code uses.
    systems = {False: ("linux", "darwin"), True: ("linux",)}
    return [target for target in found if sys.platform in systems[target.is_arm]]


def with_avx_vnni(target: Target, cpuinfo: Path = Path("/proc/cpuinfo")) -> Target:
    """AVX2 with its own form of VNNI, if the host has that. NumPy does not tell."""
    if target.name != "avx2" or not cpuinfo.exists():
        return target
    with cpuinfo.open() as lines:
        flags = next((line.split() for line in lines if line.startswith("flags")), [])
    return replace(target, extensions=("avxvnni",)) if "avx_vnni" in flags else target


def forms_of(name: str) -> list[Target]:
    """The target of that name as CPUs have it, whatever the host is: plain, and then with ever more extensions."""
    target = TARGETS.get(str(name).lower().replace("-", ""))
    if target is None:
        raise UnsupportedError(f"target {name!r} is not one of {', '.join(TARGETS)}")
    known = _EXTENSIONS.get(target.name, ())
    return [replace(target, extensions=known[:count]) for count in range(len(known) + 1)]


def select_target(name: str | None) -> Target:
    """The target of that name, in which case and hyphens do not count, or else the host's best."""
    available = host_targets()
    if not available:
        raise UnsupportedError(
            "code is generated for Linux on x86-64 and AArch64, and for macOS on x86-64; "
            'load the model with backend="reference"'
        )
    if name is None:
        return with_avx_vnni(available[0])
    target = TARGETS[forms_of(name)[0].name]
    if target not in available:
        raise UnsupportedError(f"this CPU cannot run code for the target {target.name}")
    return target
