"""One learner to a file."""
