"""A learned model of the environment, in which the policy can train."""
