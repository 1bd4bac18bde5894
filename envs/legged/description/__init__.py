"""A robot's URDF as plain data: read, checked, repaired and written out again for PyBullet."""
