"""Keeps memories few, clean and current."""
