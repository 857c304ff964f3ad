"""Reads numbers from a device without stopping the program until it has caught up."""

import torch
from torch import Tensor


def can_read_later(device: torch.device) -> bool:
    return device.type == "cuda"


class Reading:
    """The values that some vectors have now, on their way to the host."""

    def __init__(self, *vectors: Tensor) -> None:
        self.copies = [v.to("cpu", non_blocking=can_read_later(v.device), copy=True) for v in vectors]
        self.events = [torch.cuda.current_stream(v.device).record_event() for v in vectors if can_read_later(v.device)]

    def is_ready(self) -> bool:
        return all(event.query() for event in self.events)

    def wait(self) -> list[float]:
        for event in self.events:
            event.synchronize()
        return [float(value) for copy in self.copies for value in copy.tolist()]
