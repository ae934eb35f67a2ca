"""Replication through PostgreSQL."""
