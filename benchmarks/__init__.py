"""optkit beside its peers. Run `python -m benchmarks` for the list of topics."""
