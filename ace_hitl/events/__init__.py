"""Asking, answering, waiting for and tidying events."""
