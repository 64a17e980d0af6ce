"""The core, for the callers of an HTTP server."""
