"""The Store protocol, the Markdown codec, and the store that keeps events in files."""
