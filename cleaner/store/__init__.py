"""What a run keeps between runs: Reports and backups."""
