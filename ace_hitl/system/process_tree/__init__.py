"""Programs that leave no process behind: those of a drill, and managed agents."""
