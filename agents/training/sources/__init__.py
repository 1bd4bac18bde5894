"""The ways to feed the learner, each with its graph and its session."""
