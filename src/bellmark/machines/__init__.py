"""Reward machines: guards, machines, and their products with a ground environment."""
