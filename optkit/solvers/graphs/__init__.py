"""Linear programs that are networks: recognising them, solving them as graphs, and recovering their duals."""
