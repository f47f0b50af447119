"""Looks at who is calling.

A tool of another library may change the rows on their way to the rules, or the outputs on their
way back, and tells what it wraps nothing of that. Only the stack shows that it is there.
"""

import sys
from collections.abc import Iterator
from types import FrameType


def callers() -> Iterator[tuple[str, FrameType]]:
    """Each frame with its module's name, from the caller's outwards."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        yield str(frame.f_globals.get("__name__")), frame
        frame = frame.f_back


def users_stack_level() -> int:
    """The `stacklevel` of the user's own line, for a warning that the caller of this gives."""
    for level, (module, _) in enumerate(callers()):
        if not module.startswith("proviso."):
            return level
    return 1
