"""The SQLite file that holds everything a user would miss."""
