"""Carries out a run: takes the lock, goes through the stages, acts on objects, and writes the Cleaner's status."""
