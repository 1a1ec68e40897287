"""The transcripts of Cursor's agent."""
