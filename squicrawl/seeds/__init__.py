"""Seeds, from the `seed` argument and from the files that people keep them in."""
