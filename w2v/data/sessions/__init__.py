"""Sessions and baskets: tables of events."""
