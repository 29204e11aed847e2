"""Trained models. Each family has a folder."""
