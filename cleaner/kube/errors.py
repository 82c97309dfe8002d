"""Errors from the API server, and what they tell us about whether a write took effect."""

from cleaner.api.errors import CleanerError
from cleaner.api.objects import Obj
from cleaner.api.text import plain

TRANSIENT_CODES = frozenset({429, 500, 502, 503, 504})


class ApiError(CleanerError):
    """The server refused the request. Code 0 means that it did not answer."""

    def __init__(self, code: int, message: str, status: Obj | None = None, *, maybe_done: bool = False) -> None:
        super().__init__(plain(message))
        self.code = code
        self.status = status or {}
        self.maybe_done = maybe_done  # An attempt's answer was lost, so the request may have taken effect.
        self.transient = code in (0, 401, 410) or code in TRANSIENT_CODES

    @property
    def causes(self) -> list[Obj]:
        causes = self._details.get("causes")
        return [cause for cause in causes if isinstance(cause, dict)] if isinstance(causes, list) else []

    @property
    def resource(self) -> str:
        """The plural of the resource that was refused, if the server names it."""
        return str(self._details.get("kind") or "")

    def says_absent(self, name: str | None) -> bool:
        """Whether the 404 names this object. Any other 404 is about the API itself, or comes from a proxy."""
        return self.code == 404 and self._details.get("name") == name

    @property
    def _details(self) -> Obj:
        details = self.status.get("details")
        return details if isinstance(details, dict) else {}

    def during(self, work: str) -> "ApiError":
        return ApiError(self.code, f"{work}: {self}", self.status, maybe_done=self.maybe_done)


class TooLarge(Exception):
    """The answer has more bytes than the request allowed."""


def in_doubt(error: CleanerError) -> bool:
    """Whether a write that ended in `error` may have taken effect, even if `before_write` stopped its retry."""
    return any(isinstance(cause, ApiError) and cause.maybe_done for cause in (error, error.__cause__))
