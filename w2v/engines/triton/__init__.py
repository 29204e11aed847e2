"""The fused GPU engine."""
