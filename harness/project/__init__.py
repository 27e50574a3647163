"""A user's project: its settings, the paths in it, and the files that `init` writes."""
