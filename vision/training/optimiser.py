"""Muon for the convolutions and Adam for the rest, which suits the few steps that a CPU can afford.

torch's own Muon takes only 2-D weights and works in bfloat16, which most CPUs emulate slowly.
"""

from typing import Any

import torch
from torch import Tensor, nn

_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_MOMENTUM = 0.9
_ADAM_PER_MUON_RATE = 0.2
_GENTLE_SHARE = 0.25


def _orthogonal(matrix: Tensor) -> Tensor:
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    a, b, c = _NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(4):
        square = matrix @ matrix.T
        matrix = a * matrix + (b * square + c * square @ square) @ matrix
    return matrix


class Optimiser:
    """`gentle` is a pretrained part, which moves less. Very wide networks cannot afford `muon`."""

    def __init__(self, network: nn.Module, gentle: nn.Module | None = None, muon: bool = True) -> None:
        # A convolution without a bias feeds a batch norm, so its scale is free and can be held fixed.
        convolutions = [part for part in network.modules() if isinstance(part, nn.Conv2d) and part.bias is None]
        self._filters = [part.weight for part in convolutions if muon]
        self._gentle = set(gentle.parameters() if gentle else ())
        self._momenta = [torch.zeros_like(weight) for weight in self._filters]
        others = [weight for weight in network.parameters() if all(weight is not held for held in self._filters)]
        self._adam = torch.optim.Adam(others, betas=(0.9, 0.99), foreach=True)
        with torch.no_grad():
            self._normalise()

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """`rate` is the share of its own length that each filter moves."""
        self._adam.param_groups[0]["lr"] = rate * _ADAM_PER_MUON_RATE
        self._adam.step()
        for weight, momentum in zip(self._filters, self._momenta, strict=True):
            assert weight.grad is not None
            momentum.mul_(_MOMENTUM).add_(weight.grad)
            update = _orthogonal(weight.grad.add(momentum, alpha=_MOMENTUM).reshape(len(weight), -1))
            weight.sub_(update.reshape(weight.shape), alpha=rate * (_GENTLE_SHARE if weight in self._gentle else 1))
        self._normalise()

    def state(self) -> dict[str, Any]:
        return {"momenta": self._momenta, "adam": self._adam.state_dict()}

    def restore(self, state: dict[str, Any]) -> None:
        self._momenta = state["momenta"]
        self._adam.load_state_dict(state["adam"])

    def _normalise(self) -> None:
        for weight in self._filters:
            weight.mul_(len(weight) ** 0.5 / weight.norm())
