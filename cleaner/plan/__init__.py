"""The half of a run that only reads: select, merge with the Report, and decide.

A run, `cleaner scan` and `cleaner explain` all get their answer from `decide`, so they cannot disagree. Nothing here
writes to the cluster or knows how an action is carried out.
"""
