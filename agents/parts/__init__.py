"""Building blocks of the graph."""
