"""The tuned CPU engine: explicit vector code and lock-free threads."""
