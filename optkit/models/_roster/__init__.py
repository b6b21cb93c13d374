"""The parts of the roster family: its readers, MIPs, column generation, scorer and view."""
