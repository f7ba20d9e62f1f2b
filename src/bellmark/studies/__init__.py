"""Whole jobs built from planning and learning, and the store for their results."""
