"""Graphs that are lists of edges, which become random walks."""
