"""The settings files: one table of keys, and one loader."""
