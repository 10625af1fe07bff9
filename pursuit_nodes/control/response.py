"""The rule that commanded motion must show in a sensor. Joint states and pictures are both held to it."""

import math

LONGEST_LATENCY_S = 0.6  # from a command to the measurement that shows it


class ResponseCheck:
    """`failed` is set once a visible move has gone unmeasured for too long, and cleared by the next measured motion."""

    def __init__(self) -> None:
        self.confirm()

    def confirm(self) -> None:
        """The sensor has shown motion."""
        self.failed = False
        self.unconfirmed: complex = 0.0
        self._deadline = math.inf

    @property
    def pending(self) -> bool:
        return self._deadline < math.inf

    def command(self, now: float, turn: complex, visible: float) -> None:
        """Add a `turn` (rad; pan + i tilt for two axes). The sensor must show it once the sum reaches `visible`."""
        self.unconfirmed += turn
        if abs(self.unconfirmed) > visible:
            self._deadline = min(self._deadline, now + LONGEST_LATENCY_S)
        elif now > self._deadline and not self.failed:  # there and back, between two measurements
            self._deadline = math.inf

    def deny(self, now: float) -> None:
        """The sensor shows no motion."""
        self.failed = self.failed or now > self._deadline
