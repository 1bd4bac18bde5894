"""Makes other people's environments work: old gym, stock PyBullet and users' files."""
