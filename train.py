"""Runs `minitaur-train` from a checkout."""

from agents.cli.train import main

if __name__ == "__main__":
    main()
