"""Full-batch gradient descent, in memory that does not grow with the number of objects."""

import math
from collections.abc import Callable
from functools import cache, partial, reduce
from pathlib import Path

import torch
from torch import Tensor, nn

from hert.compute import Compute, has_bfloat16
from hert.errors import HertError
from hert.training.checkpoints import resumable
from hert.training.optimisers import Sgd
from hert.training.precision import cpu_bfloat16

CHUNK_ROWS = {"cpu": 1024, "cuda": 16384}
MOMENTUM = 0.9
WEIGHT_DECAY = 5e-4


def chunks(count: int, compute: Compute) -> list[slice]:
    """Nearly equal runs of rows. They do not depend on the number of cores, so neither do results."""
    pieces = max(1, math.ceil(count / CHUNK_ROWS[compute.device.type]))
    return [slice(count * i // pieces, count * (i + 1) // pieces) for i in range(pieces)]


def map_rows(function: Callable[[slice], Tensor], count: int, compute: Compute) -> Tensor:
    """`function` of every chunk of rows, joined, without gradients."""
    pieces = chunks(count, compute)
    results = compute.map(torch.no_grad()(function), pieces)
    first = next(results)
    joined = first.new_empty((count, *first.shape[1:]))
    joined[pieces[0]] = first
    for rows, result in zip(pieces[1:], results, strict=True):
        joined[rows] = result
    return joined


def descend(
    model: nn.Module,
    loss: Callable[[slice], Tensor],
    pieces: list[slice],
    rates: list[float],
    compute: Compute,
    label: str,
    checkpoint: Path | None,
    replay: bool = False,
) -> list[float]:
    """One step of SGD with momentum for each learning rate. Returns the loss before each step.

    `loss(rows)` is a mean over those rows. Weighted by the pieces' sizes, their gradients add up to that
    of the whole batch. A loss that couples rows, as batch norm does, needs a single piece.
    With `replay`, a GPU records the step once and replays it, so `loss` must always make the same calls.
    """
    optimiser = Sgd(model.parameters(), 0, MOMENTUM, WEIGHT_DECAY)
    count = sum(rows.stop - rows.start for rows in pieces)
    device = compute.device.type
    on_gpu = partial(torch.autocast, device, torch.bfloat16, enabled=has_bfloat16(compute.device))
    precision = cpu_bfloat16 if device == "cpu" else on_gpu

    def gradients(rows: slice) -> list[Tensor]:
        with torch.enable_grad(), precision():
            share = loss(rows) * ((rows.stop - rows.start) / count)
        return [share.detach(), *torch.autograd.grad(share, optimiser.parameters, materialize_grads=True)]

    def step(rate: Tensor) -> Tensor:
        total, *summed = reduce(lambda a, b: list(torch._foreach_add(a, b)), compute.map(gradients, pieces))
        optimiser.rate = rate
        optimiser.step(summed)
        return total

    schedule = torch.tensor(rates, device=compute.device)
    losses = torch.zeros_like(schedule)
    take_step = _replayed(step, compute.device) if replay and device == "cuda" and len(pieces) == 1 else step
    for epoch in resumable(len(rates), [*optimiser.state(), losses], checkpoint, label):
        losses[epoch] = take_step(schedule[epoch])
    history = losses.tolist()
    refuse_divergence(history, label)
    return history


def cosine_rates(first: float, epochs: int, last: float = 1e-5) -> list[float]:
    return [last + (first - last) * (1 + math.cos(math.pi * epoch / epochs)) / 2 for epoch in range(epochs)]


def _replayed(step: Callable[[Tensor], Tensor], device: torch.device) -> Callable[[Tensor], Tensor]:
    """`step` as a CUDA graph, recorded at its first call. Its kernels take longer to launch than to run."""
    graph, argument = torch.cuda.CUDAGraph(), torch.zeros((), device=device)
    result: Tensor | None = None

    def replay(rate: Tensor) -> Tensor:
        nonlocal result
        if result is not None:
            argument.copy_(rate)
            graph.replay()
            return result
        main, side = torch.cuda.current_stream(device), _recording_stream(device)
        side.wait_stream(main)
        with torch.cuda.stream(side):
            first = step(rate)  # libraries must set themselves up before the recording
            graph.capture_begin()
            result = step(argument)
            graph.capture_end()
        main.wait_stream(side)
        return first

    return replay


@cache
def _recording_stream(device: torch.device) -> torch.cuda.Stream:
    """One for all fits, since torch keeps memory for every stream that it has used."""
    return torch.cuda.Stream(device)


def refuse_divergence(losses: list[float], label: str) -> None:
    """A loss that has doubled counts as diverged, because tanh and softmax can keep it from reaching NaN."""
    if losses and not (all(map(math.isfinite, losses)) and losses[-1] <= 2 * losses[0]):
        raise HertError(
            f"{label} diverged: its loss went from {losses[0]:.3g} to {losses[-1]:.3g}. "
            "Lower its learning_rate"
        )
