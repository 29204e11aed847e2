"""Models that predict the next token from those before it."""
