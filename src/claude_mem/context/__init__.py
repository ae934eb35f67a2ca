"""What Claude is handed, within a budget."""
