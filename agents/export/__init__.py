"""Writes a policy, from raw observation to action, in forms that run without this package."""
