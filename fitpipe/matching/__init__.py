"""Deduplicate a month's rows, and join returns, predictions and lookups to its order lines."""
