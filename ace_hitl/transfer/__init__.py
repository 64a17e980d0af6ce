"""Copies a store between files and a server."""
