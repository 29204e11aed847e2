"""Vectors that another tool has trained."""
