"""Which steps take the norms. The hooks must know before a step begins, and so before its number is given."""


class Turns:
    """A turn comes at each multiple of every, or after that many steps if their numbers skip the multiples.

    A step that cannot give norms passes its turn on, or an epoch's short last step could take them all.
    """

    def __init__(self, every: int, has_had_rows: bool) -> None:
        if not isinstance(every, int) or every < 1:
            raise ValueError(f"{every=} must be a whole number of steps, at least 1")
        self.every = every
        self.has_had_rows = has_had_rows  # at least two, in some step
        self.step = 0  # the last one's number
        self.steps = 0
        self.steps_since_turn = 0
        self.is_owed = False

    def is_due(self, step: int) -> bool:
        return self.is_owed or (self.steps == 0 and step % self.every == 0)

    def advance(self, step: int, had_norms: bool) -> bool:
        """End a step, and say whether the next must take the norms."""
        self.is_owed = self.is_due(step) and not had_norms
        self.step = step
        self.steps += 1
        self.steps_since_turn += 1
        if (step + 1) % self.every == 0 or self.steps_since_turn >= self.every:
            self.is_owed, self.steps_since_turn = True, 0
        return self.is_owed and (self.has_had_rows or self.steps < 2)

    def has_just_given_up(self) -> bool:
        """One step of one row proves nothing, since a run may resume at an epoch's short last step."""
        return self.steps == 2 and not self.has_had_rows
