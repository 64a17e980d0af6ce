"""The command that an ask declares, and that its answer runs at most once."""
