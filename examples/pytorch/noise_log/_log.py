"""NoiseLog, which adds up each step over the workers."""

import math
import os
import warnings
import weakref
from collections.abc import Sequence
from contextlib import nullcontext

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.distributed.algorithms.ddp_comm_hooks.default_hooks import allreduce_hook

from ._arrangement import Arrangement
from ._ddp import Hook
from ._lines import Evaluation, Lines, Step
from ._norms import Norms
from ._reading import Number, Reading, can_read_later
from ._totals import Totals, totals_of_rows
from ._turns import Turns

# On a GPU the norms can make a step of small micro-batches 30% longer, which this spreads to 3%.
CALLBACK_EVERY = 10

ONE_ROW = (
    "the log has no gradient norms, which track needs, because a step has only one micro-batch. Halve the batch "
    "and accumulate two: gradient_accumulation_steps=2 in Hugging Face, or accumulate_grad_batches=2 in Lightning"
)


class NoiseLog:
    """Appends a JSON line a step. Each micro-batch must be its own random draw from all the data.

    Make it on every worker, once the model is wrapped or sharded and its weights are loaded.
    DDP has room for one communication hook, so pass yours as hook instead of registering it.

    The norms are logged at the steps whose number is a multiple of every. The other steps take
    none and do not wait for a CUDA device: their lines follow once it has caught up.
    """

    def __init__(
        self, model: nn.Module, path: str | os.PathLike[str], hook: Hook = allreduce_hook, *, every: int = 1
    ) -> None:
        arrangement = Arrangement(model, hook)
        self._turns = Turns(every, has_had_rows=arrangement.workers > 1)
        self._workers, self._group, self._device = arrangement.workers, arrangement.group, arrangement.device
        self._error: Exception | None = None  # this worker's, until all have heard of it
        self._lines = Lines(self._workers)
        try:
            if self._workers == 1 or dist.get_rank(self._group) == 0:
                self._lines.open(path)
        except OSError as cause:
            self._error = cause
        self._raise_on_all()

        self._norms = arrangement.norms()
        self._norms.start()  # at the first step in any case, so that a mistake shows at once
        self._finish = weakref.finalize(self, _finish, self._norms, self._lines)

    @property
    def is_measuring(self) -> bool:
        """Whether this step's norms are being taken. If not, write has no use for loss_scale and weights."""
        return self._norms.is_on

    def write(
        self,
        step: int,
        micro_batches: Sequence[int],
        loss_scale: float = 1.0,
        *,
        weights: Sequence[Number] | None = None,
        lr: Number | None = None,
        loss: Number | None = None,
    ) -> None:
        """Log a step. Call it on every worker, with the same step, after that step's last backward().

        micro_batches counts the examples (or sequences) behind each of this worker's backward passes.
        loss_scale is the factor on the losses: GradScaler.get_scale(), read before update().
        Without weights, the micro-batches' mean losses count equally. If the loss is instead
        divided by the tokens of the whole step, weights counts each micro-batch's tokens.
        lr and loss are for the plan program. The log holds the mean of the workers' losses.
        """
        self._refuse_closed()
        number, rate, own_loss = self._turns.step + 1, _scalar(None), _scalar(None)
        try:
            number = int(step)
            self._lines.flush()  # whatever the last step failed to write
            rate, own_loss = _scalar(lr), _scalar(loss)
            totals = self._own_totals(micro_batches, loss_scale, weights)
        except Exception as cause:  # the other workers must not be left waiting
            totals, self._error = Totals(failures=1), self._error or cause

        # Workers agree on this, and so they all learn of a failure at the same step.
        has_failed_alone = self._workers == 1 and totals.failures > 0
        must_wait = self.is_measuring or not can_read_later(self._device) or has_failed_alone
        rounding = self._norms.rounding() if self.is_measuring and self._turns.is_due(number) else None
        reading = Reading(rate, *self._summed(own_loss, totals))
        self._lines.add(Step(number, reading, lr is not None, loss is not None, weights is not None, rounding))
        has_norms = self._lines.write(must_wait)

        if self._turns.advance(number, has_norms):
            self._norms.start()
        else:
            self._norms.stop()
        if must_wait and self._lines.take_failure():
            self._raise_on_all()
        if self._turns.has_just_given_up():
            warnings.warn(ONE_ROW, stacklevel=2)

    def write_evaluation(self, step: int, loss: Number) -> None:
        """Log the held-out loss after a step. Only the first worker's counts, and the others need not call."""
        self._refuse_closed()
        self._lines.add(Evaluation(int(step), Reading(_scalar(loss))))
        self._lines.write(wait=False)

    def skip_norms(self) -> None:
        """Leave this step's norms to the next step, as when it inherits gradients. Call it on every worker."""
        self._norms.stop()

    def close(self) -> None:
        """Write the lines that still wait for the device, and stop measuring. Python's exit does this too."""
        self._finish()
        if error := self._error:
            self._error = None
            raise error

    def _refuse_closed(self) -> None:
        if not self._finish.alive:
            raise ValueError("the log is closed")

    def _own_totals(self, sizes: Sequence[int], loss_scale: float, weights: Sequence[Number] | None) -> Totals:
        if min(sizes, default=0) < 1 or not 0 < loss_scale < math.inf:
            raise ValueError(f"micro_batches={sizes} and {loss_scale=} must be positive: is a batch empty?")
        is_one_row = len(sizes) * self._workers == 1
        self._turns.has_had_rows |= not is_one_row
        if is_one_row or not self.is_measuring:
            return Totals(examples=float(sum(sizes)))
        counts = None if weights is None else [float(_scalar(w)) for w in weights]
        if counts is not None and (len(counts) != len(sizes) or not all(0 <= w < math.inf for w in counts)):
            raise ValueError(f"{weights=} must hold a count of at least 0 for each of {len(sizes)} micro-batches")
        squares = [square / loss_scale**2 for square in self._norms.squares_of_rows(len(sizes))]
        return totals_of_rows(sizes, counts, squares, self._norms.square_of_sum() / loss_scale**2)

    def _summed(self, loss: Number, totals: Totals) -> list[Number]:
        if self._workers == 1:
            return [loss, *totals]
        summed = torch.tensor([0, *totals], dtype=torch.float64, device="cpu").to(self._device, non_blocking=True)
        if isinstance(loss, Tensor) and not loss.is_cpu:
            loss = loss.to(self._device)
        summed[:1].add_(loss)  # assigning a number from the host would wait for the device
        dist.all_reduce(summed, group=self._group)
        return [summed]

    def _raise_on_all(self) -> None:
        error, self._error = self._error, None
        if self._workers > 1:
            errors: list[Exception | None] = [None] * self._workers
            # Objects travel through the current CUDA device, which the loop need not have set.
            with torch.cuda.device(self._device) if self._device.type == "cuda" else nullcontext():
                dist.all_gather_object(errors, error, group=self._group)
            for rank, cause in enumerate(errors):
                if cause:
                    raise type(cause)(f"worker {rank}: {cause}") from error
        if error:
            raise error


def _finish(norms: Norms, lines: Lines) -> None:
    norms.release()
    lines.close()


def _scalar(number: Number | None) -> Number:
    """Check that it is one number, without reading it from its device."""
    if isinstance(number, Tensor):
        return number.detach().reshape(()) if number.requires_grad or number.dim() else number
    return 0.0 if number is None else float(number)
