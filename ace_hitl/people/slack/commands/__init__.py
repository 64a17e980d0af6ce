"""The slash command: text in, text out. It begins at `verbs.run`."""
