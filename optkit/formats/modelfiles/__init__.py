"""MPS and LP files, read and written with whole-array operations."""
