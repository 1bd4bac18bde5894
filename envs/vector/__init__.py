"""Many environments at once, in this process, in worker processes or on a cluster."""
