"""Plugs agents in, and out again, by editing their hosts' settings."""
