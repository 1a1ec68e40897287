"""Importing many inputs: workers redact them, and this process stores them in order."""
