"""From beam levels to passages."""

import math

# A fly or a spark on the cable breaks a beam for less than this; a running cow, for ten times as long.
GLITCH_S = 0.05


class Passages:
    """A passage begins at the first break, and ends once the beams have stayed clear for `debounce_s`."""

    def __init__(self, debounce_s: float) -> None:
        self._debounce_s = debounce_s
        self.is_open = False
        self.is_broken = False
        self._changed_at_s = -math.inf
        self._longest_break_s = 0.0

    @property
    def is_real(self) -> bool:
        """Whether the present or last passage is more than a glitch."""
        return self._longest_break_s >= GLITCH_S

    @property
    def ends_at_s(self) -> float:
        """When the passage will end if nothing changes."""
        return self._changed_at_s + self._debounce_s if self.is_open and not self.is_broken else math.inf

    def see(self, broken: bool, at_s: float) -> bool:
        """Take the level at an instant, and say whether a passage has ended. The next may begin at once."""
        ended = at_s >= self.ends_at_s
        if ended:
            self.is_open = False
        if self.is_broken:
            self._longest_break_s = max(self._longest_break_s, at_s - self._changed_at_s)
        if broken != self.is_broken:
            self.is_broken, self._changed_at_s = broken, at_s
        if broken and not self.is_open:
            self.is_open, self._longest_break_s = True, 0.0
        return ended
