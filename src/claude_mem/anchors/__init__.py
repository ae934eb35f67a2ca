"""Anchored documents."""
