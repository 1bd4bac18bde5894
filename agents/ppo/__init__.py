"""Proximal policy optimization, assembled from the parts."""
