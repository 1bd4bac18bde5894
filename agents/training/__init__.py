"""The main loop, its sources of rollouts, and what a run reports."""
