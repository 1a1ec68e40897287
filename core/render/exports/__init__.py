"""The files that `export` writes, but for the page and the replay."""
