"""Taking turns: a request waits for its host's lease in the ledger, and then for the gap."""

import asyncio
import time
from contextlib import suppress
from typing import NamedTuple

from crawl_assets.errors import StaleWriterError
from crawl_assets.fetch.connection_slots import ConnectionSlots
from crawl_assets.fetch.politeness.spacing import Spacing
from crawl_assets.store.home import Home
from crawl_assets.store.ledger.hosts import HostTimes, Rival
from crawl_assets.store.liveness import LEASE_SECONDS

WAITING_POLL_SECONDS = 0.015
HOLDING_POLL_SECONDS = 0.05
# An idle host that nobody else wants is kept this long, since the next level usually needs it.
LINGER_SECONDS = 1.0
# A job's gap binds the others on a host for this long after its turn, as it plans its next level.
STAND_BY_SECONDS = 15.0
# After a pause this long, as when a laptop sleeps, a lease may have passed to somebody else.
TRUST_SECONDS = LEASE_SECONDS / 2
# Cut off from a shared ledger for this long, it abandons its requests before its lease can end.
ABANDON_SECONDS = LEASE_SECONDS - 3


class HostResting(Exception):
    """The host has asked for a longer rest than this job will wait."""


class Pace:
    """One host's turns within this process."""

    def __init__(self, leases: "Leases", host: str, spacing: Spacing, max_wait: float) -> None:
        self.host = host
        self.spacing = spacing
        self.held = False
        self.contested = False  # another job is waiting for it
        self.shared = False  # another job is waiting or standing by
        self.used = False  # since the lease was granted
        self.waiting = 0
        self._leases = leases
        self._max_wait = max_wait
        self._line = asyncio.Lock()
        self.changed = asyncio.Event()

    @property
    def idle(self) -> bool:
        return not self.waiting and not self.spacing.inflight

    def _wait(self) -> float | None:
        """Seconds until a request may start, or None until something changes."""
        now = time.time()
        if self.spacing.rest_until - now > self._max_wait:
            raise HostResting
        if not self.held:
            self._leases.want(self)
            return None
        if (self.contested and self.used) or (self.shared and self.spacing.inflight):
            return None
        if now - self._leases.synced_at > TRUST_SECONDS:
            return WAITING_POLL_SECONDS
        ready_at = self.spacing.ready_at()
        return None if ready_at is None else max(ready_at - now, 0)

    async def start(self) -> None:
        connections = self._leases.connections
        self.waiting += 1
        try:
            async with self._line:
                while True:
                    if (wait := self._wait()) != 0:
                        await _first_of(self.changed, wait and max(wait, 0.001))
                        continue
                    is_scarce = connections.locked()
                    await connections.acquire(self.host)
                    if not is_scarce or self._is_still_ready():
                        break
                self.spacing.start()
                self.used = True
        finally:
            self.waiting -= 1

    def _is_still_ready(self) -> bool:
        ready = False
        try:
            ready = self._wait() == 0
        finally:
            if not ready:
                self._leases.connections.release(self.host)
        return ready

    def finish(self, now: float) -> None:
        self.spacing.finish(now)
        self._leases.connections.release(self.host)
        if self.waiting:
            self.changed.set()
        if self.contested:
            self._leases.wake.set()

    def tighten(self, *, crawl_delay: float = 0, rest_until: float = 0) -> None:
        """Obey what the site has asked for, and leave word of it in case this process dies."""
        spacing = self.spacing
        if crawl_delay:
            spacing.gap, spacing.slots = max(spacing.gap, crawl_delay), 1
        spacing.rest_until = max(spacing.rest_until, rest_until)
        self._leases.note(self)

    def times(self) -> HostTimes:
        spacing = self.spacing
        return HostTimes(self.host, spacing.ended_at, spacing.bequest(), spacing.rest_until)


async def _first_of(event: asyncio.Event, seconds: float | None) -> None:
    event.clear()
    timer = asyncio.get_running_loop().call_later(seconds, event.set) if seconds else None
    try:
        await event.wait()
    finally:
        if timer:
            timer.cancel()


class _Changes(NamedTuple):
    notes: list[HostTimes]
    releases: list[HostTimes]
    claims: dict[str, float]  # each host's gap
    paused: dict[str, float]  # shared hosts with nothing to ask just now
    left: list[str]  # those that it has not come back to


def _shifted(times: list[HostTimes], seconds: float) -> list[HostTimes]:
    return [HostTimes(t.host, t.ended_at + seconds, t.gap, t.rest_until + seconds) for t in times]


class Leases:
    """Takes and releases this process's hosts, in batches."""

    def __init__(self, home: Home, max_connections: int) -> None:
        self._home = home
        self._owner = home.liveness.owner
        self._wanted: dict[str, Pace] = {}
        self._held: dict[str, Pace] = {}
        self._noted: set[Pace] = set()
        self._standing_by: dict[str, float] = {}  # by host, until when
        self._closing = False
        self.connections = ConnectionSlots(max_connections)
        self.wake = asyncio.Event()
        self.synced_at = time.time()  # when its hosts and its lease were both last known good

    def want(self, pace: Pace) -> None:
        if pace.host not in self._wanted:
            self._wanted[pace.host] = pace
            self.wake.set()

    def note(self, pace: Pace) -> None:
        self._noted.add(pace)
        self.wake.set()

    def involves(self, host: str) -> bool:
        return host in self._held or host in self._wanted

    async def run(self) -> None:
        turns = asyncio.ensure_future(self._take_turns())
        try:
            while not (await asyncio.wait([turns], timeout=1))[0]:
                silence = time.time() - self._home.liveness.renewed_at
                if silence > ABANDON_SECONDS and self._home.ledger.is_shared:
                    raise StaleWriterError("This process could not renew its lease in time.")
            turns.result()
        except Exception:
            # At once, since the thread that would close the fetcher may be waiting for the ledger.
            for task in () if self._closing else asyncio.all_tasks() - {asyncio.current_task()}:
                task.cancel()
            raise

    async def _take_turns(self) -> None:
        while not self._closing:
            self.wake.clear()
            await self._sync()
            if not self.wake.is_set():
                poll = WAITING_POLL_SECONDS if self._wanted else HOLDING_POLL_SECONDS
                await _first_of(self.wake, poll + len(self._held) * 5e-5)
        times = [pace.times() for pace in self._held.values()]
        hosts = self._home.ledger.hosts
        # If this fails, the next owner finds this one gone and waits a full gap.
        with suppress(Exception), self._home.ledger.write():
            _, most = self._skew()
            hosts.note(self._owner, _shifted(times, most), release=True)
            hosts.stop_waiting(self._owner, [*self._wanted, *self._standing_by])

    def close(self) -> None:
        self._closing = True
        self.wake.set()

    async def _sync(self) -> None:
        now = time.time()
        has_lapsed = now - self.synced_at > TRUST_SECONDS
        leaving = [
            pace
            for pace in self._held.values()
            if has_lapsed
            or (pace.contested and pace.used and not pace.spacing.inflight)
            or (pace.idle and (pace.contested or now - pace.spacing.ended_at > LINGER_SECONDS))
        ]
        for pace in leaving:
            pace.held = False
            del self._held[pace.host]
            if pace.waiting:
                self._wanted[pace.host] = pace
        notes = [pace.times() for pace in self._noted if pace.held]
        self._noted.clear()
        # After a lapse nothing is released: claiming again shows which hosts are still ours.
        releases = [] if has_lapsed else [pace.times() for pace in leaving]
        if has_lapsed:
            self._wanted.update((pace.host, pace) for pace in leaving)
        claims = {host: pace.spacing.gap for host, pace in self._wanted.items()}
        paused = {p.host: p.spacing.gap for p in leaving if p.shared and p.host not in claims}
        self._standing_by |= dict.fromkeys(paused, now + STAND_BY_SECONDS)
        left = [host for host, end in self._standing_by.items() if end < now and host not in claims]
        for host in (*left, *claims):
            self._standing_by.pop(host, None)
        granted, rivals = await asyncio.to_thread(
            self._exchange, _Changes(notes, releases, claims, paused, left), has_lapsed
        )
        self.synced_at = min(now, self._home.liveness.renewed_at)
        for times in granted:
            pace = self._held[times.host] = self._wanted.pop(times.host)
            pace.spacing.inherit(times.ended_at, times.gap, times.rest_until)
            pace.held, pace.used = True, False
            pace.changed.set()
        for host, pace in self._held.items():
            if pace.shared or host in rivals:
                others = rivals.get(host, [])
                pace.shared, pace.contested = bool(others), any(o.is_waiting for o in others)
                pace.spacing.rival_gap = max((other.gap for other in others), default=0)
                pace.changed.set()
                if pace.contested and pace.used and not pace.spacing.inflight:
                    self.wake.set()

    def _skew(self) -> tuple[float, float]:
        """The least and most that the ledger's clock, which hosts' times are kept in, is ahead."""
        ledger, before = self._home.ledger, time.time()
        if not ledger.is_shared:
            return 0, 0
        now = ledger.now()
        return now - time.time(), now - before

    def _exchange(
        self, changes: _Changes, has_lapsed: bool
    ) -> tuple[list[HostTimes], dict[str, list[Rival]]]:
        ledger, liveness, granted = self._home.ledger, self._home.liveness, []
        if has_lapsed:
            liveness.renew()
        if any(changes):
            with ledger.write():
                least, most = self._skew()
                ledger.hosts.note(self._owner, _shifted(changes.notes, most), release=False)
                ledger.hosts.note(self._owner, _shifted(changes.releases, most), release=True)
                ledger.hosts.stand_by(self._owner, changes.paused)
                ledger.hosts.stop_waiting(self._owner, changes.left)
                if changes.claims:
                    granted = ledger.hosts.claim(self._owner, changes.claims, liveness.living())
                    granted = _shifted(granted, -least)
        rivals = ledger.hosts.rivals_of(self._owner)
        living = liveness.living() if any(not rival.is_waiting for rival in rivals) else ()
        by_host: dict[str, list[Rival]] = {}
        for rival in rivals:
            if rival.is_waiting or rival.owner in living:
                by_host.setdefault(rival.host, []).append(rival)
        return granted, by_host
