"""The tokens, money and time of one run."""
