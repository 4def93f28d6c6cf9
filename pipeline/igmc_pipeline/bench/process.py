"""What a whole command costs, from start to exit."""

import json
import os
import subprocess
import sys
import time
from typing import Any

from igmc.errors import IgmcError

IGMC = [sys.executable, "-c", "from igmc_pipeline.cli import main; main()"]


def run_measured(*command: Any) -> tuple[str, dict[str, float]]:
    """Its output and its costs. A child's peak memory would count ours, so a small go-between
    starts it.
    """
    run = subprocess.run(
        [sys.executable, "-m", __name__, *map(str, command)], capture_output=True, text=True
    )
    *messages, costs = run.stderr.splitlines()
    if run.returncode:
        raise IgmcError(f"a timed command failed: {(messages or [costs])[-1]}")
    return run.stdout, json.loads(costs)


if __name__ == "__main__":
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
    costs = {
        "seconds": time.perf_counter() - start,
        "processor_seconds": usage.ru_utime + usage.ru_stime,
        "peak_megabytes": usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024),
    }
    print(json.dumps(costs), file=sys.stderr)
    sys.exit(status != 0)
