"""Questions about a model: why, what if, and which formulation."""
