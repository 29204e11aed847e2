"""Engines train a portion of the corpus; everything else is up to `w2v.training`."""
