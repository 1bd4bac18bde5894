"""Proximal policy optimization: returns, losses, objectives and the learner."""
