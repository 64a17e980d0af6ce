"""What belongs to the caller's machine: worktrees, settings, identity, pins and processes."""
