"""What holds across the stored runs."""
