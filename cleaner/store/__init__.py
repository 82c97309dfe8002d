"""Stores what lasts between runs: Reports and backups."""
