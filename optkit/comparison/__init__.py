"""Formulations, solvers and instances, run side by side."""
