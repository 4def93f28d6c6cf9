"""Where the network runs. Only asking for a GPU imports torch."""

import os

from igmc.errors import IgmcError


def choose_device(name: str) -> str:
    """torch's name for the device. Under torchrun, each process of a machine gets its own GPU.

    `auto` is the CPU, because no GPU has been measured to beat the kernel.
    """
    if name != "cuda":
        return "cpu"
    import torch

    gpus, processes = torch.cuda.device_count(), int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    if not (gpus and torch.cuda.is_available()):
        raise IgmcError("--device cuda was given, but this PyTorch finds no CUDA device")
    if processes > gpus:
        raise IgmcError(
            f"--device cuda needs a GPU for each of this machine's {processes} processes, and "
            f"PyTorch finds {gpus}: give torchrun --nproc-per-node={gpus}, or use --device cpu"
        )
    return f"cuda:{os.environ.get('LOCAL_RANK', 0)}"
