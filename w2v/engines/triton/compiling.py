"""Compiles the fused kernel, and reads what it needs of the card."""

import os
import re
import subprocess
import tempfile
from functools import cache
from typing import Any, NamedTuple

import triton

from w2v.engines.triton.kernel import train_tiles


class Needs(NamedTuple):
    registers: int  # of each thread
    spilt_bytes: int
    shared_bytes: int


def compile_kernel(arguments: dict[str, Any]) -> Needs:
    """Compiles for these arguments and the current card, without a launch."""
    if triton.knobs.runtime.interpret:
        return Needs(0, 0, 0)
    try:
        os.makedirs(triton.knobs.cache.dir, exist_ok=True)
        tempfile.TemporaryFile(dir=triton.knobs.cache.dir).close()
    except OSError:
        triton.knobs.cache.dir = _temporary_cache().name
    kernel = train_tiles.warmup(**arguments, grid=(1,))
    return Needs(*_registers_and_stack(kernel.asm["cubin"]), kernel.metadata.shared)


@cache
def _temporary_cache() -> tempfile.TemporaryDirectory[str]:
    """For containers with no writable home. It goes when the process ends."""
    return tempfile.TemporaryDirectory(prefix="w2v-triton-")


@cache
def _registers_and_stack(binary: bytes) -> tuple[int, int]:
    with tempfile.NamedTemporaryFile() as file:
        file.write(binary)
        file.flush()
        command = [triton.knobs.nvidia.cuobjdump.path, "--dump-resource-usage", file.name]
        usage = dict(re.findall(r"(\w+):(\d+)", subprocess.check_output(command, text=True)))
    return int(usage["REG"]), int(usage["STACK"])
