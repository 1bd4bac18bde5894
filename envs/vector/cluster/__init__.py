"""Environments on a Ray cluster. Only `actors` imports Ray when it is loaded."""
