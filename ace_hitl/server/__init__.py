"""What only the HTTP server and the Slack bridge do. None of this is public."""
