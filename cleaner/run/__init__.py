"""One run that may act: its lock, its stages, its workers, and the status that says how it went."""
