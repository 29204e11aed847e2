import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.w2v.engines.engines import needs_triton

# One kernel for each generation. `benchmarks/compiling.py` compiles every one for all of them.
PROGRAM = """
from compiling import SESSIONS, fits, resources
for capability, settings in {
    75: {"architecture": "cbow", "objective": "sampled_softmax", **SESSIONS},
    80: {"objective": "hierarchical_softmax", "subwords": True, "dim": 32},
    89: {"objective": "bpr", "mask_session": True},
    90: {},
}.items():
    print(fits(capability, resources(capability, settings)))
"""


@needs_triton
@pytest.mark.slow
def test_the_kernel_compiles_and_fits_even_with_no_writable_home(tmp_path):
    (tmp_path / "home").touch()  # nobody can make a folder in a file, not even root
    environment = os.environ | {"TRITON_INTERPRET": "0", "TRITON_HOME": str(tmp_path / "home")}
    benchmarks = Path(__file__).parents[3] / "benchmarks"
    command = [sys.executable, "-c", PROGRAM]
    output = subprocess.check_output(command, env=environment, cwd=benchmarks, text=True)
    assert output.split() == ["True"] * 4
