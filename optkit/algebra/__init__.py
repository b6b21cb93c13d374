"""The modeling language: Sets, data, expressions, models and results."""
