"""YAML, read as it was typed and edited in place."""
