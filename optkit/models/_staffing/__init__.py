"""The parts of the staffing family: its demand, its shift patterns and its view."""
