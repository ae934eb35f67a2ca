"""Measures what a model remembers."""
