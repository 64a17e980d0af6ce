"""What Claude Code, Codex and Gemini CLI run at each step of a session."""
