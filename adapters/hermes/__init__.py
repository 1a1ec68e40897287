"""Hermes: session exports (`sessions`), ShareGPT files (`sharegpt`) and hermes-trace (`trace`)."""
