"""How the kernel's functions are compiled."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import compiler, compiler_machinery, lowering, typed_passes

from w2v.compiling import jit_cached

# Reordering and fusing are allowed. Assuming that there is no NaN is not: divergence must show.
FAST = ("contract", "reassoc", "nsz", "arcp")
OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": set(FAST),
    "error_model": "numpy",
    "_nrt": False,  # nothing allocates or counts references; Python lends all the memory
    "no_cfunc_wrapper": True,
}


class _RolledLower(lowering.Lower):
    """Our loops are short and their bodies long. Unrolling them costs over a tenth in speed."""

    def setup_function(self, description: Any) -> None:
        super().setup_function(description)
        self.function.attributes.add("optsize")


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _RolledLowering(typed_passes.NativeLowering):
    _name = "w2v_rolled_lowering"
    lowering_class = _RolledLower


class _Compiler(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [
            (_RolledLowering if step is typed_passes.NativeLowering else step, purpose)
            for step, purpose in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]


inlined: Callable[[Any], Any] = numba.jit(
    forceinline=True, no_cpython_wrapper=True, pipeline_class=_Compiler, **OPTIONS
)


def cached(function: Any) -> Callable[..., Any]:
    """Numba's disk cache overlooks edits to callees in other files, so the name includes them."""
    sources = b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py")))
    function.__qualname__ += "_" + hashlib.sha256(sources).hexdigest()[:12]
    return jit_cached(function, pipeline_class=_Compiler, **OPTIONS)
