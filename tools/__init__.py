"""Tools for contributors: they generate files, build the image and run benchmarks."""
