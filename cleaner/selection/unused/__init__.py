"""The rule `unused`.

Missing some waste is cheap, and deleting something that is needed causes an outage. So there are three answers: an
object is in use, it may be in use and is kept, or it is surely unused.
"""

from cleaner.selection.unused.kinds import unsupported
from cleaner.selection.unused.rule import Unused

__all__ = ["Unused", "unsupported"]
