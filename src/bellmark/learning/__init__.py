"""The learner contract, the training loop, update rules and schedules."""
