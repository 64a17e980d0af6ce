"""Measures ace-hitl against its speed targets. The method is in docs/contributing/speed.md."""
