"""Two runs side by side, and the gate for CI."""
