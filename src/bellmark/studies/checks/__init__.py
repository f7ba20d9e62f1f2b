"""Small named checks of a task's model, machine and reward. `report.check` runs them all."""
