"""Models from and to Pyomo and PuLP."""
