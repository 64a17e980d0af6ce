"""Readers for the arguments that have a small language of their own."""
