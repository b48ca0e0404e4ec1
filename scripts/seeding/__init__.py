"""The parts of the seeded-fault experiment; `coverage_experiment.py` is its command."""
