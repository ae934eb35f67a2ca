"""Readers of outside formats, and the intake that stores what they yield."""
