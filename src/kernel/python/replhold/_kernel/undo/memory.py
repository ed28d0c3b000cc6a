"""How much memory snapshots take beyond the kernel's own, with which they share most of theirs."""

from __future__ import annotations

import os
import resource
import sys


def held(snapshots: list[int], kernel: int) -> int:
    """In bytes. To be called in one of the snapshots."""
    if not os.path.exists("/proc/self/smaps_rollup"):
        # The most that they can come to hold: as much each as the kernel had.
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return len(snapshots) * peak * (1 if sys.platform == "darwin" else 1024)
    # The shares of a page add up to one, so the shares of all of them count each page once.
    kernels_share, kernels_whole = _share_and_whole(kernel)
    return sum(_share_and_whole(pid)[0] for pid in snapshots) + kernels_share - kernels_whole


def _share_and_whole(pid: int) -> tuple[int, int]:
    try:
        with open(f"/proc/{pid}/smaps_rollup") as rollup:
            sizes = {
                row[0]: int(row[1]) * 1024 for row in map(str.split, rollup) if row[-1] == "kB"
            }
    except OSError:
        return 0, 0
    if "Pss_Anon:" in sizes:  # Since Linux 5.3. Pages of files can be dropped, so they are free.
        return sizes["Pss_Anon:"], sizes["Anonymous:"]
    return sizes.get("Pss:", 0), sizes.get("Rss:", 0)
