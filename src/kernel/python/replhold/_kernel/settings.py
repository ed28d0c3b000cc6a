"""What the holder tells a kernel as it starts."""

from __future__ import annotations

import json
import os

# The workers of a process pool import parts of the kernel, and are told nothing.
_told = json.loads(os.environ.pop("REPLHOLD_KERNEL", "{}"))

session_id: str = _told.get("session_id", "")
#: The session's own, private to the user.
folder: str = _told.get("folder", "")
max_undo_bytes: int = _told.get("max_undo_bytes", 0)
#: None if there are no automatic checkpoints.
max_automatic_bytes: int | None = _told.get("max_automatic_bytes")
