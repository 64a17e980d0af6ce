"""The Python API: signatures and docstrings. The work is done in each feature's package."""
