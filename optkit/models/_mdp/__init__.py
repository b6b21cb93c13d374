"""Markov decision processes: the instance, and dynamic programming on it."""
