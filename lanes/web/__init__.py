"""`open`: the store in a browser, served on loopback."""
