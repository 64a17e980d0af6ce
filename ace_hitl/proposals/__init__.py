"""Changes that an agent proposes as a diff, and applies once they are approved."""
