"""Large neighbourhood search: improve a solution of a MIP by solving for a part of it at a time."""
