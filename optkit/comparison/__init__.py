"""Formulations, solvers and instances, run side by side."""

TIME_LIMIT = 30.0  # seconds for each run, unless another limit is given
