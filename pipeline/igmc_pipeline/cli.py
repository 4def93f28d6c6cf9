"""The entry points. They import next to nothing until Ctrl-C is taken care of."""

import atexit
import gc
import os
import signal
import sys
import warnings
from types import FrameType

INTERRUPTED = 128 + signal.SIGINT


def main(command: str | None = None) -> None:
    """Runs `igmc`, or one of its subcommands as a program of its own."""
    if heeds_ctrl_c := signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _interrupt)
    if not sys.warnoptions:  # a user cannot help what one library calls in another
        warnings.simplefilter("ignore", FutureWarning)
    # Collecting among torch's many objects, as it loads and at exit, takes a third of a short run.
    gc.set_threshold(100_000)
    atexit.register(_skip_last_collection)
    try:
        from igmc_pipeline.commands.group import find_command, igmc

        (find_command(command) if command else igmc).main()
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    finally:
        if heeds_ctrl_c:
            signal.signal(signal.SIGINT, signal.SIG_DFL)


def extract() -> None:
    main("extract")


def train() -> None:
    main("train")


def bench() -> None:
    main("bench")


def _interrupt(_: int, frame: FrameType | None) -> None:
    """Ends an import at once: native modules turn KeyboardInterrupt into other errors, or abort."""
    while frame:
        if frame.f_code.co_filename.startswith("<frozen importlib"):
            os.write(2, b"\nInterrupted.\n")
            os._exit(INTERRUPTED)
        frame = frame.f_back
    raise KeyboardInterrupt


def _skip_last_collection() -> None:
    if "triton" not in sys.modules:  # PyG and DDP load it, and it reports what is not collected
        gc.freeze()
