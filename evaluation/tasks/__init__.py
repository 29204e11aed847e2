"""The questions that models are scored on: held-out data and labelled sets."""
