"""From a Problem to a checked Solution."""
