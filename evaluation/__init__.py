"""How good a model is: benchmarks, held-out scores, recalibration, drift and the report."""
