"""What holds for every harness: no module here knows a file format or a tool's name."""

__version__ = "0.3.0"
