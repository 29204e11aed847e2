"""What word2vec and the language model share: an output layer, and its correction."""
