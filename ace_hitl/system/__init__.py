"""The operating system: processes, git, files and privileges."""
