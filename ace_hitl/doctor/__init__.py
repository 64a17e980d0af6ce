"""Finds what is wrong in stores and settings, and mends what is safe."""
