"""Memory for applications on the Claude API."""
