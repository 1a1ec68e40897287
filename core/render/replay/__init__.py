"""Inert playback of a run."""
