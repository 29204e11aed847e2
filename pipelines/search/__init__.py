"""Finds the best variant within a time budget. Start reading at stage.py."""
