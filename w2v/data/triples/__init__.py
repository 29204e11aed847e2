"""Knowledge graphs: triples of head, relation and tail."""
