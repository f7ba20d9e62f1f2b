"""The parts of `tipping`: the variants of a task, and two ways to find where their best actions differ."""
