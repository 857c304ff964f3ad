"""Reads numbers from a device without stopping the program until it has caught up."""

import torch
from torch import Tensor

Number = float | Tensor


def can_read_later(device: torch.device) -> bool:
    return device.type == "cuda"


class Reading:
    """The values that some numbers and vectors have now, on their way to the host."""

    def __init__(self, *values: Number) -> None:
        self.copies: list[Number] = []
        self.events: list[torch.cuda.Event] = []
        for value in values:
            if not isinstance(value, Tensor):
                self.copies.append(value)
            elif can_read_later(value.device):
                self.copies.append(value.to("cpu", non_blocking=True, copy=True))
                self.events.append(torch.cuda.current_stream(value.device).record_event())
            else:
                self.copies += _floats(value)

    def is_ready(self) -> bool:
        return all(event.query() for event in self.events)

    def wait(self) -> list[float]:
        for event in self.events:
            event.synchronize()
        return [number for copy in self.copies for number in _floats(copy)]


def _floats(value: Number) -> list[float]:
    numbers = value.tolist() if isinstance(value, Tensor) else value
    return numbers if isinstance(numbers, list) else [numbers]
