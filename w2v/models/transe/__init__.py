"""TransE, for knowledge graphs."""
