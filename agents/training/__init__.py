"""The simulation step, the loop around it and what a run records."""
