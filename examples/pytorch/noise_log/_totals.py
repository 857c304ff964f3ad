"""The sums that describe a step, and the noise that they show."""

import math
from collections.abc import Sequence
from typing import NamedTuple


class Totals(NamedTuple):
    """Sums over a step's rows. Row i has the weight wᵢ, and adds aᵢgᵢ to the step's gradient."""

    failures: float = 0
    examples: float = 0
    measurers: float = 0  # the workers that took the rest
    rows: float = 0
    inverse_size: float = 0  # Σw²/examples, over micro-batches that count equally
    weight: float = 0
    squared_weight: float = 0
    square: float = 0  # Σ‖aᵢgᵢ‖²
    square_by_weight: float = 0  # Σ‖aᵢgᵢ‖²/wᵢ
    square_of_sum: float = 0  # ‖Σaᵢgᵢ‖²


def totals_of_rows(
    sizes: Sequence[int], counts: list[float] | None, squares: list[float], square_of_sum: float
) -> Totals:
    """Return one worker's totals. It has a square for each micro-batch, or one for them all."""
    weights = counts or [1 / len(sizes)] * len(sizes)
    if len(squares) == 1:
        weights = [sum(weights)]
    return Totals(
        examples=float(sum(sizes)),
        measurers=1,
        rows=sum(w > 0 for w in weights),
        inverse_size=sum(1 / float(n) for n in sizes) / len(sizes) ** 2,
        weight=sum(weights),
        squared_weight=sum(w**2 for w in weights),
        square=sum(squares),
        square_by_weight=sum(s / w for s, w in zip(squares, weights, strict=True) if w > 0),
        square_of_sum=square_of_sum,
    )


class Noise:
    """Turns the totals of successive steps into their norms."""

    def __init__(self) -> None:
        self.positive_streak = 0

    def columns(self, t: Totals, is_weighted: bool, rounding: float) -> dict[str, float | None]:
        """Describe the step as equal rows with the same mean and noise, which is what track reads.

        Rows gᵢ with shares aᵢ of the weight have the mean ḡ = Σaᵢgᵢ. Its variance has two estimates:

            spread   = (Σaᵢ‖gᵢ‖² − ‖ḡ‖²)/(n − 1)
            unbiased = (Σaᵢ²‖gᵢ‖² − q‖ḡ‖²)/(1 − q),   q = Σaᵢ²

        With equal shares they are the same. Otherwise the first takes tokens for independent, and
        finds signal in pure noise. The second assumes nothing, but swings below 0 where signal is
        strong, and is used only while it stays positive.
        """
        q = t.squared_weight / t.weight**2
        spread = (t.weight * t.square_by_weight - t.square_of_sum) / (t.rows - 1)
        unbiased = (t.square - q * t.square_of_sum) / (1 - q)
        if math.isfinite(unbiased):
            self.positive_streak = self.positive_streak + 1 if unbiased > 0 else 0
        variance = unbiased if self.positive_streak > 10 else spread
        if abs(spread) * (t.rows - 1) <= rounding * t.square_of_sum:
            variance = 0  # as far as their precision shows, the rows are identical
        mean_square = t.square_of_sum + (t.rows - 1) * variance
        batch = t.examples if is_weighted else t.weight**2 / t.inverse_size
        overflowed = not math.isfinite(t.square + mean_square)
        return {
            "workers": round(t.rows),
            "row_size": round(batch / t.rows, 9),
            "mean_squared_norm": None if overflowed else mean_square,
            "squared_norm_of_mean": None if overflowed else t.square_of_sum,
        }
