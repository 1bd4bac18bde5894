"""Sweeps: several seeds of several settings, each an ordinary run."""
