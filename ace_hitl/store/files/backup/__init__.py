"""A store's backup in git's common folder, which outlives `git clean` and the worktree."""
