"""Which model is the champion."""
