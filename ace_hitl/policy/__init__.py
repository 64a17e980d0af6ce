"""The rules that answer before a person is asked."""
