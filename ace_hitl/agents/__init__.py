"""The interfaces for agents: the MCP server, their hosts' hooks, and the ACP client."""
