"""Whether probabilities can be trusted."""
