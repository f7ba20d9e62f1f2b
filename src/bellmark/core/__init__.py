"""Models, tasks, policies and the ways to step through them."""
