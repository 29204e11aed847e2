"""From files to ids: sources, text, cleaning, tokens, preparation, vocabulary."""
