"""Hooks, the MCP server and the installers."""
