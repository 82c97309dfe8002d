"""Decides what may happen to an object, and when. This package does no I/O, and takes `now` as an argument."""
