"""What training draws: noise, subsampled words, tree paths, n-grams and the order of chunks."""
