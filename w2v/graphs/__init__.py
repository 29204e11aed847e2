"""Knowledge graphs: triples, their corruption, and TransE."""
