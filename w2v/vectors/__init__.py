"""Looking up, searching and aligning vectors."""
