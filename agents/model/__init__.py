"""The networks, their heads and normalizers, and the same policy in NumPy."""
