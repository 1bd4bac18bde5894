"""Everything that reaches into another library's internals lives here, and nowhere else."""
