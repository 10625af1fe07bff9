"""The rule that commanded motion must show in a sensor. Joint states and pictures are both held to it."""

import math

LONGEST_LATENCY_S = 0.6  # from a command to the measurement that shows it


class ResponseCheck:
    """`failed` is set once a visible move has gone unmeasured for too long, and cleared by the next measured motion."""

    def __init__(self) -> None:
        self.confirm()

    def confirm(self) -> None:
        """The sensor has shown motion."""
        self.failed = self._visible = False
        self.unconfirmed: complex = 0.0
        self._deadline = math.inf

    def command(self, now: float, turn: complex, visible: float) -> None:
        """Add a `turn` (rad; pan + i tilt for two axes). The sensor must show a sum of `visible`.

        Its time runs from half of that; the other half is for backlash.
        """
        self.unconfirmed += turn
        self._visible = abs(self.unconfirmed) > visible
        self._deadline = (
            min(self._deadline, now + LONGEST_LATENCY_S) if abs(self.unconfirmed) > visible / 2 else math.inf
        )

    def deny(self, now: float) -> None:
        """The sensor shows no motion."""
        self.failed = self.failed or (self._visible and now > self._deadline)
