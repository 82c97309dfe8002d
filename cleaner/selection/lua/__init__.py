"""Runs k8s-cleaner's Lua scripts in a sandbox."""

from cleaner.selection.lua.aggregation import aggregate
from cleaner.selection.lua.evaluate import Evaluate
from cleaner.selection.lua.syntax import compile_error
from cleaner.selection.lua.transformation import transform

__all__ = ["Evaluate", "aggregate", "compile_error", "transform"]
