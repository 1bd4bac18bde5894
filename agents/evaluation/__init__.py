"""Plays a policy's episodes, to score, trace and film them, in training and afterwards."""
