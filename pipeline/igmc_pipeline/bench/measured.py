"""Runs `igmc-extract`, and then prints its peak memory in megabytes to standard error."""

import resource
import sys
from pathlib import Path

from igmc_pipeline.cli import extract


def peak_megabytes() -> float:
    if sys.platform == "linux":  # where ru_maxrss would count the parent's memory too
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


if __name__ == "__main__":
    try:
        extract()
    except SystemExit as ending:
        if ending.code:
            raise
    print(peak_megabytes(), file=sys.stderr)
