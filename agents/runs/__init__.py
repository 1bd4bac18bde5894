"""Run folders and checkpoints on disk. Never imports TensorFlow."""
