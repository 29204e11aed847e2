"""Batched tiles on CUDA, MPS or the CPU."""
