"""The log's file, and the lines that wait for the device to work out their numbers."""

import json
import math
import os
from collections import deque
from contextlib import suppress
from typing import BinaryIO, NamedTuple

from ._reading import Reading
from ._totals import Noise, Totals

Line = dict[str, float | None]


class Step(NamedTuple):
    number: int
    reading: Reading  # of the rate, the sum of the workers' losses, and the Totals
    has_lr: bool
    has_loss: bool
    is_weighted: bool
    rounding: float | None  # of the norms, if they are to be logged


class Evaluation(NamedTuple):
    number: int
    reading: Reading  # of the loss


class Lines:
    """Every worker follows the lines, to learn of failures. Only one opens the file."""

    def __init__(self, workers: int) -> None:
        self.workers = workers
        self.file: BinaryIO | None = None
        self.waiting: deque[Step | Evaluation] = deque()
        self.noise = Noise()
        self.has_failure = False

    def open(self, path: str | os.PathLike[str]) -> None:
        if os.path.isfile(path):
            _mend(path)
        self.file = open(path, "ab")  # noqa: SIM115

    def add(self, entry: Step | Evaluation) -> None:
        self.waiting.append(entry)

    def write(self, wait: bool) -> bool:
        """Write the lines that are ready, or wait for all. Say whether any had norms."""
        has_norms = False
        while self.waiting and (wait or self.waiting[0].reading.is_ready()):
            line = self._line(self.waiting.popleft())
            has_norms |= "workers" in line
            if line and self.file:
                self.file.write(json.dumps(line).encode() + b"\n")
        with suppress(OSError):  # the next step raises it, on every worker
            self.flush()
        return has_norms

    def take_failure(self) -> bool:
        """Say whether a step has failed, on any worker, since this was last asked."""
        has_failure, self.has_failure = self.has_failure, False
        return has_failure

    def flush(self) -> None:
        if self.file:
            self.file.flush()

    def close(self) -> None:
        self.write(wait=True)
        if self.file:
            self.file.close()

    def _line(self, entry: Step | Evaluation) -> Line:
        if isinstance(entry, Evaluation):
            return {"step": entry.number, "eval_loss": _finite(*entry.reading.wait())}
        lr, loss, *rest = entry.reading.wait()
        totals = Totals(*rest)
        if totals.failures:
            self.has_failure = True
            return {}
        line: Line = {"step": entry.number}
        if entry.has_lr:
            line["lr"] = _finite(lr)
        line["batch_size"] = round(totals.examples)
        if entry.has_loss:
            line["loss"] = _finite(loss / self.workers)
        if entry.rounding is not None and totals.measurers == self.workers and totals.rows >= 2:
            line |= self.noise.columns(totals, entry.is_weighted, entry.rounding)
        return line


def _mend(path: str | os.PathLike[str]) -> None:
    """Drop the half line that a killed run can leave, which would spoil the next. Nothing else is cut."""
    opening, longest = b'{"step": ', 1000
    with open(path, "r+b") as log:
        whole = sum(len(line) for line in log if line.endswith(b"\n"))
        log.seek(whole)
        rest = log.read().rstrip(b"\0")  # a machine that lost power may leave zeros
        if not opening.startswith(rest[: len(opening)]) or len(rest) > longest:
            raise FileExistsError(f"{os.fspath(path)} holds something other than a log; give another path")
        log.seek(whole)
        if b"}" in rest:  # only its line end is missing
            log.write(rest + b"\n")
        log.truncate()


def _finite(number: float) -> float | None:
    return number if math.isfinite(number) else None
