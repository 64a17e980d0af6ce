"""Alerts for a person who is away: who is owed which, and the process that sends them."""
