"""Shows, through the service, that each of the learner's cures works. docs/experiments.md has the results."""
