"""Reads each step's complete text once and writes down the facts that the rules see.

`observer.Observer` does it. It is not imported here, so that `lexicon` loads quickly by itself.
"""
