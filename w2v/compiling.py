"""Numba's disk cache, where there is somewhere to put it."""

import logging
from collections.abc import Callable
from typing import Any

import numba

log = logging.getLogger(__name__)


def jit_cached(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Compiles on first use. A read-only container compiles again in every process."""
    try:
        return numba.jit(cache=True, **options)(function)
    except RuntimeError:  # no folder is writable
        log.info("Compiled code cannot be kept. Set NUMBA_CACHE_DIR to a writable folder.")
        return numba.jit(**options)(function)
