"""Finds memories, history and documents by words and by meaning."""
