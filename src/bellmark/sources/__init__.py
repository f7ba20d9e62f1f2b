"""Ways in: everything that `load` accepts."""
