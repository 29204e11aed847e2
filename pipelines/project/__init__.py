"""What the user asks to run."""
