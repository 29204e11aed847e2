"""The folder that holds the cache and the latest results."""
