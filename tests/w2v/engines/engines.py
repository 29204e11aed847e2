"""The engines under test, each with the reason why it cannot run here, if it cannot."""

from importlib.util import find_spec

import pytest
import torch

CUDA = torch.cuda.is_available()
needs_cuda = pytest.mark.skipif(not CUDA, reason="no CUDA device")
needs_mps = pytest.mark.skipif(not torch.backends.mps.is_available(), reason="no MPS device")
needs_triton = pytest.mark.skipif(not find_spec("triton"), reason="Triton is not installed")

TRITON = {"engine": "triton", "device": "cuda" if CUDA else "cpu"}
ENGINES = [
    pytest.param({"engine": "numba", "device": "cpu"}, id="numba"),
    pytest.param({"engine": "torch", "device": "cpu"}, id="torch-cpu"),
    pytest.param({"engine": "torch", "device": "cuda"}, id="torch-cuda", marks=needs_cuda),
    pytest.param({"engine": "torch", "device": "mps"}, id="torch-mps", marks=needs_mps),
    pytest.param(TRITON, id="triton", marks=needs_triton),
]


def cases(settings_list, engines=ENGINES):
    """Each engine with each of the settings, but for what the manual says that only torch does."""
    return [
        pytest.param(
            *engine.values, settings, marks=engine.marks, id=f"{engine.id}-{_name(settings)}"
        )
        for engine in engines
        for settings in settings_list
        if engine.values[0]["engine"] == "torch" or not {"nnlm", "softmax"} & {*settings.values()}
    ]


def _name(settings):
    return "-".join(v if isinstance(v, str) else f"{k}={v}" for k, v in settings.items())
