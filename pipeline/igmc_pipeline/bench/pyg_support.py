"""Whether PyG's stock layers, which are the benchmark's peers, can be had on this Python."""

# It calls typing._eval_type without an argument that 3.15 requires.
NO_STOCK_LAYERS = "PyG 2.8.1 cannot build its layers on Python 3.15: they need Python 3.14"


def has_stock_layers() -> bool:
    from torch_geometric.nn import SimpleConv

    try:
        SimpleConv()
    except TypeError:
        return False
    return True
