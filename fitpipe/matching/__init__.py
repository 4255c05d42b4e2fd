"""One month's work: de-duplicate, join, label, match predictions and count."""
