"""Private long-term memory for Claude."""
