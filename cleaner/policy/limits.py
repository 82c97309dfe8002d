"""Applies blastRadiusLimit: a run that would act on too many objects acts on none."""

from cleaner.api.cleaner import BlastRadiusLimit
from cleaner.api.text import counted


def excess(limit: BlastRadiusLimit | None, due: int, considered: int) -> str | None:
    """What is exceeded and what to change, or None."""
    if limit is None:
        return None
    advice = "narrow the selectors, or raise blastRadiusLimit"
    if limit.max_count is not None and due > limit.max_count:
        return f"{counted(due, 'object')} due, over maxCount {limit.max_count}; {advice}.maxCount to {due}"
    if limit.max_percentage is not None and due * 100 > limit.max_percentage * considered:
        share = -(-due * 100 // max(considered, due))
        return (
            f"{due:,} of {counted(considered, 'object')} due, over maxPercentage {limit.max_percentage}; "
            f"{advice}.maxPercentage to {share}"
        )
    return None
