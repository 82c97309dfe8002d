"""The rule `unused`, which matches objects that nothing needs.

Missing some waste is cheap, and deleting something that is needed causes an outage. So there are three answers: an
object is in use, it may be in use and is kept ("in doubt"), or it is certainly unused.
"""

from cleaner.selection.unused.kinds import unsupported
from cleaner.selection.unused.rule import Unused

__all__ = ["Unused", "unsupported"]
