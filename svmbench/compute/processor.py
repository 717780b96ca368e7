"""The instructions that compiled code may use, and the kind of processor that they make."""

from numba.core import codegen, config

_AVX2 = frozenset(
    "64bit cmov cx8 cx16 fxsr mmx sahf sse sse2 sse3 ssse3 sse4.1 sse4.2 crc32 popcnt "  # noqa: SIM905
    "avx avx2 bmi bmi2 f16c fma lzcnt movbe xsave".split()
)
_AVX512 = _AVX2 | {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"}

#: Code that keeps to the instructions of a kind serves every processor of that kind. The first
#: that fits is taken, so whatever the source asks of `FEATURES` must be settled by the kind.
KINDS = {
    "avx512vnni": _AVX512 | {"avx512vnni"},
    "avx512": _AVX512,
    "avxvnni": _AVX2 | {"avxvnni"},
    "avx2": _AVX2,
}


def _listed() -> list[str]:
    """Each with + or - before it. evex512 is left to follow avx512f, as few LLVMs know it."""
    chosen: str | None = vars(config)["CPU_FEATURES"]
    names = codegen.get_host_cpu_features() if chosen is None else chosen
    return [name for name in names.split(",") if name[1:] not in ("", "evex512")]


#: What numba may use: this processor's instructions, unless NUMBA_CPU_FEATURES names others.
FEATURES = frozenset(name[1:] for name in _listed() if name.startswith("+"))
KIND = next((kind for kind, needed in KINDS.items() if needed <= FEATURES), None)


def settings_for(kind: str) -> dict[str, str]:
    """The environment in which numba makes code for a kind. Our own is tuned to this processor."""
    every = {name[1:] for name in _listed()} | KINDS[kind]
    # LLVM reads from the left, and an instruction set that goes takes its dependents with it.
    signed = [f"-{name}" for name in sorted(every - KINDS[kind])]
    signed += [f"+{name}" for name in sorted(KINDS[kind])]
    tuned = kind == KIND and vars(config)["CPU_NAME"] is None
    name = "x86-64-v4" if "avx512f" in KINDS[kind] else "x86-64-v3"
    return {"NUMBA_CPU_FEATURES": ",".join(signed)} | ({} if tuned else {"NUMBA_CPU_NAME": name})
