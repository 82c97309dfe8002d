"""The public package: the Cleaner and Report models, and parsers for their schedules, times and selectors."""
