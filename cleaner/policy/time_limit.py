"""Works out how long a run may take. Runs and forecasts both ask here."""

from cleaner.api.cleaner import CleanerSpec
from cleaner.api.namespaced_cleaner import confined_to
from cleaner.api.times import parse_duration

DEFAULT = 30 * 60.0
IN_A_NAMESPACE = 5 * 60.0
LONGEST_DEFAULT = 24 * 3600.0
NAME = "the Cleaner's timeout"
ADVICE = "raise spec.timeout, or select less"


def time_limit(spec: CleanerSpec, due: int = 0) -> float:
    """In seconds, for a run that acts on `due` objects. Only the default grows with maxDeletesPerSecond."""
    if spec.timeout:
        return parse_duration(spec.timeout).total_seconds()
    if confined_to(spec):
        return IN_A_NAMESPACE
    rate = spec.max_deletes_per_second
    return min(LONGEST_DEFAULT, DEFAULT + (due / rate if rate else 0))


def outlasts_limit(spec: CleanerSpec, due: int) -> bool:
    """Whether maxDeletesPerSecond leaves a run too little time to read, and then act on that many."""
    rate, limit = spec.max_deletes_per_second, time_limit(spec, due)
    return rate is not None and (due - 1) / rate >= limit - min(60, limit / 2)
