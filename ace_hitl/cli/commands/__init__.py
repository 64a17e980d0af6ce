"""One module for each command or small family of them; only the one in use is imported."""
