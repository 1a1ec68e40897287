"""OpenCode: its export, and the database that holds the same sessions."""
