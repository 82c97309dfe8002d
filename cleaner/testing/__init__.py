"""Checks Cleaners against the expectations in a CleanerTest file. It reads files only, never a cluster.

Every date comes from the forecast. This package compares it with the expectations, and says why they differ.
"""
