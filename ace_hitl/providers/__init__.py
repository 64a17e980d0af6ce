"""Providers relay an ask to the lifecycle, and know the way back to the asker."""
