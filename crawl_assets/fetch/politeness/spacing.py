"""When a host may next be asked. Time is an argument, so nothing here waits."""

from dataclasses import dataclass, field

# A server may log the end of a response a moment after its last byte has reached us.
MARGIN_SECONDS = 0.002


@dataclass(slots=True)
class Spacing:
    """Each slot keeps the gap from the end of one response to its next request."""

    gap: float
    slots: int
    rival_gap: float = 0  # the longest that another job on this host asks for
    penalty: float = 0  # after errors
    rest_until: float = 0
    inflight: int = 0
    ended_at: float = 0
    _inherited: tuple[float, float] = (0, 0)  # the previous owner's last end, and its gap
    # For each slot that has been used and is not in flight: its last end, and the gap owed then.
    _ends: list[tuple[float, float]] = field(default_factory=list)

    @property
    def owed(self) -> float:
        return max(self.gap, self.rival_gap)

    def inherit(self, ended_at: float, gap: float, rest_until: float) -> None:
        self._inherited = (ended_at, gap)
        self.ended_at = max(self.ended_at, ended_at)
        self.rest_until = max(self.rest_until, rest_until)

    def bequest(self) -> float:
        """The gap that the next owner must leave after `ended_at`."""
        unpaid = max(end - self.ended_at + gap for end, gap in (self._inherited, *self._ends))
        return max(self.owed, self.penalty, unpaid)

    def ready_at(self) -> float | None:
        """None while every slot is in flight."""
        free = self.slots - self.inflight
        if free <= 0:
            return None
        ended_at, inherited_gap = self._inherited
        gap = max(self.gap, self.rival_gap, self.penalty)
        ready = ended_at + max(gap, inherited_gap)
        if len(self._ends) >= free:
            if len(self._ends) > 1:
                self._ends.sort(key=lambda slot: slot[0] + max(slot[1], gap))
            end, owed = self._ends[-free]
            gap = max(gap, owed)
            ready = max(ready, end + gap)
        return max(ready + MARGIN_SECONDS if gap or inherited_gap else 0, self.rest_until)

    def start(self) -> None:
        """Take the slot that `ready_at` has just judged."""
        self.inflight += 1
        del self._ends[: max(len(self._ends) - (self.slots - self.inflight), 0)]

    def finish(self, now: float) -> None:
        self.inflight -= 1
        self.ended_at = now
        self._ends.append((now, self.owed))
