"""Finds what is wrong in stores and settings, and fixes what is safe."""
