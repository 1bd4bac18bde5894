"""A rollout, which is what the learner learns from, and the ways to collect one."""
