"""Text: lines of words."""
