"""Work between agents, and messages on any event."""
