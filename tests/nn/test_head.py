"""The kernel's head, and the one in torch, against stock linear layers in float64."""

import numpy as np
import pytest
import torch
from torch.nn.functional import linear

from igmc import IgmcError
from igmc.nn.head import HeadLayers

# rows, inputs, hidden, outputs
SHAPES = [(0, 3, 32, 1), (1, 1, 32, 1), (53, 210, 128, 1), (1001, 64, 32, 1), (400, 45, 96, 11)]


def make_case(rows, inputs, hidden, outputs, shortcut=True):
    generator = torch.Generator().manual_seed(0)
    head = HeadLayers(inputs, hidden, outputs, shortcut)
    head.randomise(generator)
    head.shortcut.data.normal_(generator=generator)
    x = torch.randn(rows, inputs, generator=generator)
    return head, x, (torch.rand(rows, hidden, generator=generator) > 0.3) / 0.7


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("shortcut", [False, True])
@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("threads", [1, 3, None], ids=["one thread", "three", "torch"])
def test_outputs_and_gradients_match_stock_layers(
    instruction_set, shape, shortcut, masked, threads
):
    head, x, mask = make_case(*shape, shortcut)
    mask = mask if masked else None
    ours = [x.requires_grad_(), *head.parameters()][: 5 + shortcut]
    theirs = [tensor.detach().double().requires_grad_() for tensor in ours]
    hidden = linear(theirs[0], theirs[1].T, theirs[2]).relu() * (mask if masked else 1)
    expected = linear(hidden, *theirs[3:5]) + (linear(theirs[0], theirs[5]) if shortcut else 0)
    found = head(x, mask, threads) if threads else head.in_torch(x, mask)
    for outputs in (found, expected):
        outputs.sin().sum().backward()
    torch.testing.assert_close(
        [found, *(tensor.grad for tensor in ours)],
        [expected, *(tensor.grad for tensor in theirs)],
        rtol=1e-4,
        atol=5e-4,
        check_dtype=False,
    )


def test_a_row_gives_the_same_bits_in_any_batch(instruction_set):
    head, x, _ = make_case(500, 67, 64, 3)
    weights, rows = head.weights(), x.numpy()
    together = weights.apply(rows, threads=3)
    assert np.array_equal(together, head(x).detach())
    for size in (1, 2, 5, 7, 49):
        pieces = [weights.apply(rows[at : at + size]) for at in range(0, len(rows), size)]
        assert np.array_equal(np.concatenate(pieces), together)


def test_weights_go_out_and_in():
    (head, x, _), other = make_case(5, 9, 32, 2), HeadLayers(9, 32, 2, shortcut=True)
    other.load(head.weights())
    assert torch.equal(other(x), head(x))


def test_what_does_not_fit_is_refused():
    head, x, mask = make_case(4, 5, 32, 1)
    for call in (lambda: head(x[:, :4]), lambda: head(x, mask[:3]), lambda: head(x[0])):
        with pytest.raises(IgmcError, match="head"):
            call()
    with pytest.raises(IgmcError, match="multiple of 32"):
        HeadLayers(5, 48)(x)
