"""Bytes to tables and records, before their format is known."""
