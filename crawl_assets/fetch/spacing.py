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
    _ends: list[float] = field(default_factory=list)  # of this owner's latest responses

    @property
    def owed(self) -> float:
        return max(self.gap, self.rival_gap)

    def inherit(self, ended_at: float, gap: float, rest_until: float) -> None:
        self._inherited = (ended_at, gap)
        self.ended_at = max(self.ended_at, ended_at)
        self.rest_until = max(self.rest_until, rest_until)

    def bequest(self) -> float:
        """The gap that the next owner must leave after `ended_at`."""
        ended_at, gap = self._inherited
        return max(self.owed, self.penalty, ended_at + gap - self.ended_at)

    def ready_at(self) -> float | None:
        """None while every slot is in flight."""
        free = self.slots - self.inflight
        if free <= 0:
            return None
        ended_at, inherited_gap = self._inherited
        gap = max(self.gap, self.rival_gap, self.penalty)
        ready = ended_at + max(gap, inherited_gap)
        if len(self._ends) >= free:
            ready = max(ready, self._ends[-free] + gap)
        return max(ready + MARGIN_SECONDS if gap or inherited_gap else 0, self.rest_until)

    def start(self) -> None:
        self.inflight += 1

    def finish(self, now: float) -> None:
        self.inflight -= 1
        self.ended_at = now
        self._ends.append(now)
        del self._ends[: -self.slots]
