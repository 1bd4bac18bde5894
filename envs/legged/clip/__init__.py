"""Turns a recorded or hand-written motion into the frames that a robot is to follow."""
