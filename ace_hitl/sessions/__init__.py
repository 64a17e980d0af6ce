"""Running agents, and the messages between them and the operator."""
