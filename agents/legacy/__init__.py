"""All that knows the original's formats and import paths."""
