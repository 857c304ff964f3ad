"""Log a PyTorch run for the track and plan programs: its rates, batches, losses and gradient noise.

NoiseLog is for a loop of your own. noise_log.huggingface and noise_log.lightning each have a
NoiseCallback for that framework's Trainer.

A step's gradient is a sum of independent parts, the rows: micro-batches on one device, and
what each worker sends to be reduced on several. The log compares the rows' norms with the
norm of their sum. Hooks take both during backward(), out of reach of unscaling and clipping,
and keep no gradient.
"""

from ._log import NoiseLog

__all__ = ["NoiseLog"]
