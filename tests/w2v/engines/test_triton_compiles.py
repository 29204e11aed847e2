import os
import subprocess
import sys

from tests.w2v.engines.engines import needs_triton

PROGRAM = """
import re, numpy as np, triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from w2v.corpus.vocabulary import Vocabulary
from w2v.engines.triton.engine import WARPS, constants
from w2v.engines.triton.kernel import train_cursors
from w2v.settings import Training
from w2v.training.plan import Plan

types = dict.fromkeys(train_cursors.arg_names, "*fp32") | {"totals": "*fp64"}
types |= dict.fromkeys(["ids", "lines", "alias"], "*i32")
types |= dict.fromkeys(["first", "end", "steps", "seed", "words"], "i32")
types |= dict.fromkeys(["rate_from", "rate_to", "margin"], "fp32")
for capability, settings in [
    (80, {}),
    (90, {}),
    (80, {"architecture": "cbow", "objective": "sampled_softmax", "dim": 300}),
    (90, {"objective": "bpr", "dim": 16}),
    (90, {"objective": "hinge", "dim": 16, "window": 1}),
]:
    fixed = constants(Plan.of(Vocabulary(["a", "b"], np.array([2, 1])), Training(**settings)))
    source = ASTSource(train_cursors, types | dict.fromkeys(fixed, "constexpr"), fixed)
    kernel = triton.compile(source, GPUTarget("cuda", capability, 32), {"num_warps": WARPS})
    ptx = kernel.asm["ptx"]
    atomic = bool(re.search(r"(atom|red)[.][\\w.:]*add", ptx))
    print(f".target sm_{capability}" in ptx and atomic and bool(kernel.asm["cubin"]))
"""


@needs_triton
def test_the_kernel_compiles_for_ampere_and_hopper(tmp_path):
    environment = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    output = subprocess.check_output([sys.executable, "-c", PROGRAM], env=environment, text=True)
    assert output.split() == ["True"] * 5
