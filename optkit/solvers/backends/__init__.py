"""One file a solver. Each defines SOLVER and imports its library only when it runs."""
