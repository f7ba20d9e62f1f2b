"""The built-in worlds, and the adapter that makes any model a Gymnasium environment."""
