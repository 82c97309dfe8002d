"""Compiles scripts without running them."""

import re
from functools import lru_cache
from importlib import import_module

from cleaner.api.text import plain

MAX_SCRIPT_BYTES = 256 << 10
MANY_OBJECTS = 5000
_COMPILE = "local _, problem = (loadstring or load)(..., '=script') return problem"


def compile_error(script: str, function: str) -> str | None:
    if problem := _compiled(script)[1]:
        return problem
    if not re.search(rf"""(?<!local )\b(function\s+{function}\b|{function}["'\]]*\s*=)""", script):
        return f"defines no global function {function}; write function {function}() ... end"
    return None


def dialect(script: str, objects_at_once: int = 1) -> str:
    """Returns the lupa module, and so the Lua version, that runs the script."""
    # 5.1 hashes only a sample of a long string, so holding many that are alike takes quadratic time; 5.2 does not.
    # A script that uses 5.1's implicit `arg` would read nil there.
    if objects_at_once > MANY_OBJECTS and not re.search(r"\barg\s*[.[)]", script) and not _problem(script, "lua52"):
        return "lua52"
    return _compiled(script)[0]


@lru_cache(maxsize=256)
def _compiled(script: str) -> tuple[str, str | None]:
    problem = _problem(script, "lua51")
    # gopher-lua is Lua 5.1 plus the goto of 5.2, whose numbers are the same and which gets the same library here.
    if problem and re.search(r"::\s*\w+\s*::", script):
        return "lua52", _problem(script, "lua52")
    return "lua51", problem


def _problem(script: str, module: str) -> str | None:
    try:
        source = script.encode()
    except UnicodeEncodeError:
        return "is not valid Unicode text"
    if len(source) > MAX_SCRIPT_BYTES:
        return f"is longer than {MAX_SCRIPT_BYTES >> 10} KiB; shorten it"
    if source.startswith(b"\x1b"):
        return "is compiled Lua; give the source"
    lua = import_module(f"lupa.{module}").LuaRuntime(encoding=None, register_eval=False, register_builtins=False)
    if problem := lua.execute(_COMPILE, source):
        return plain(re.sub(r"^script:(\d+):", r"line \1:", problem.decode(errors="replace")), 300)
    return None
