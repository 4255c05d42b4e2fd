"""The analyses that turn matrices into decisions."""
