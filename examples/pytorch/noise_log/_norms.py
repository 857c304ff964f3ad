"""The hooks that take a step's squared norms, and those for one device."""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack
from functools import partial

import torch
from torch import Tensor, nn

Pass = dict[int, Tensor]  # the squared norms of a backward pass, by layer


class Norms(ABC):
    """Takes the norms of the backward passes between start and stop, and is out of their way otherwise."""

    rule: str  # what makes the passes match the micro-batches

    def __init__(self) -> None:
        self.is_on = False
        self.parts: dict[int, Pass] = defaultdict(dict)  # of the rows, in order of arrival
        self.sums: dict[int, Tensor] = {}  # this worker's share of the step's, by layer
        self.types: set[torch.dtype] = set()  # that the gradients pass through
        self.hooks = ExitStack()

    @abstractmethod
    def attach(self) -> None:
        """Add the hooks, and put their removal on self.hooks."""

    @abstractmethod
    def is_whole(self, passes: list[Pass], micro_batches: int) -> bool:
        """Say whether the passes are the rows of that many micro-batches."""

    def start(self) -> None:
        self.parts.clear()
        self.sums.clear()
        if not self.is_on:
            self.attach()
            self.is_on = True

    def stop(self) -> None:
        self.is_on = False
        self.hooks.close()

    def release(self) -> None:
        """Stop for good, and let another log measure the model."""
        self.stop()

    def rounding(self) -> float:
        """Return the share of a squared norm that is in doubt."""
        return max([1e-6, *(torch.finfo(dtype).eps for dtype in self.types)])

    def squares_of_rows(self, micro_batches: int) -> list[float]:
        passes: list[Pass] = []
        for part in self.parts.values():
            if not passes or passes[-1].keys() & part.keys():  # a new pass begins when a layer comes again
                passes.append({})
            passes[-1].update(part)
        if not (self.is_whole(passes, micro_batches) and self.sums):
            raise RuntimeError(
                f"gradients arrived {len(passes)} times for {micro_batches} micro-batches: "
                f"call write() every step, and {self.rule}"
            )
        return [_sum(layers.values()) for layers in passes]

    def square_of_sum(self) -> float:
        return _sum(self.sums.values())

    def square(self, gradient: Tensor) -> Tensor:
        self.types.add(gradient.dtype)
        values = gradient.coalesce().values() if gradient.is_sparse else gradient
        if not values.is_contiguous():
            values = values.permute(values.dim_order())
        return _squared_norm((torch.view_as_real(values) if values.is_complex() else values).flatten())


class DeviceNorms(Norms):
    """On one device, the rows are the micro-batches."""

    rule = "give each one backward(), and checkpoint shared layers with use_reentrant=False"

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.parameters = list(model.parameters())

    def is_whole(self, passes: list[Pass], micro_batches: int) -> bool:
        return len(passes) == micro_batches

    def attach(self) -> None:
        arrived: dict[int, Tensor] = {}

        def accumulate(parameter: Tensor) -> None:  # autograd.grad, which adds nothing to the step, stops short of this
            if (layer := id(parameter)) in arrived and parameter.grad is not None:
                square = self.parts[torch._C._current_graph_task_id()][layer] = arrived.pop(layer)
                self.sums[layer] = self.square(parameter.grad) if layer in self.sums else square

        def arrive(layer: int, gradient: Tensor | None) -> None:
            if gradient is not None:
                arrived[layer] = self.square(gradient)

        for parameter in thawed(self.parameters):
            self.hooks.enter_context(parameter.register_hook(partial(arrive, id(parameter))))
            self.hooks.enter_context(parameter.register_post_accumulate_grad_hook(accumulate))


def thawed(parameters: Iterable[Tensor]) -> Iterator[Tensor]:
    """Let each parameter take a hook, even if it is frozen until later in the run."""
    for parameter in parameters:
        if parameter.is_floating_point() or parameter.is_complex():
            required = parameter.requires_grad
            yield parameter.requires_grad_()
            parameter.requires_grad_(required)


def _squared_norm(values: Tensor) -> Tensor:
    """Sum a long vector in blocks, since float32 in one go loses three digits and float64 needs a copy."""
    count, is_half = values.numel(), values.itemsize < 4
    if count <= 2**12:
        values = values.float() if is_half else values
        return values.dot(values)
    if is_half and values.is_cpu and count > 2**16:  # a CPU widens by copying
        return torch.stack([_squared_norm(piece) for piece in values.split(2**16)]).sum()
    if rest := count % 1024:
        return _squared_norm(values[:-rest]) + _squared_norm(values[-rest:])
    blocks = values.view(-1, 1024)
    return _squared_norm(torch.linalg.vector_norm(blocks, dim=1, dtype=torch.float32 if is_half else None))


def _sum(squares: Collection[Tensor]) -> float:
    device = next(iter(squares)).device
    return math.fsum(torch.stack([square.to(device) for square in squares]).tolist())
