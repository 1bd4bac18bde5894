"""Runs `minitaur-visualize` from a checkout."""

from agents.cli.visualize import main

if __name__ == "__main__":
    main()
