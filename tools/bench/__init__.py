"""Measures the speed and memory of whole `cleaner` processes, each against a baseline from the same run."""
