"""Seeded random histories, judged by a model that knows only the requests' times."""

import random

import pytest

from crawl_assets.fetch.politeness.spacing import MARGIN_SECONDS, Spacing


def slots_in_use(history, moment):
    return sum(start <= moment < end + owed - 1e-9 for start, end, owed in history)


def play(spacing, rng, now, steps, disturb):
    """Asks as early as it may. Gives each (start, end, gap owed), and the slots at each start."""
    history, flying, slots = [], [], {}
    while steps or flying:
        disturb(spacing, now)
        ready = spacing.ready_at() if steps else None
        if ready is not None and (not flying or max(ready, now) < min(flying)[0]):
            now = max(ready, now) + 1e-6
            assert now >= spacing.rest_until
            slots[now] = spacing.slots
            spacing.start()
            flying.append((now + rng.uniform(0.001, 2), now))
            steps -= 1
        else:
            flying.sort()
            now, start = flying.pop(0)
            spacing.finish(now)
            history.append((start, now, spacing.owed))
    return history, slots


@pytest.mark.parametrize("seed", range(5))
def test_no_request_finds_every_slot_busy_or_resting_whoever_owns_the_host(seed):
    rng = random.Random(seed)

    def disturb(spacing, now):
        match rng.randrange(25):
            case 0:
                spacing.rival_gap = rng.choice([0, 0, 3, 9])
            case 1:
                spacing.penalty = rng.choice([0, 0.1, 4])
            case 2:
                spacing.rest_until = now + rng.uniform(0, 5)
            case 3:  # a Crawl-delay
                spacing.gap, spacing.slots = max(spacing.gap, 1.5), 1

    for _ in range(40):
        jobs = [Spacing(rng.choice([0, 0.1, 1]), rng.choice([1, 2, 8])) for _ in range(3)]
        history, slots, times = [], {}, (0, 0, 0)
        for _ in range(6):
            spacing = rng.choice(jobs)
            spacing.inherit(*times)
            turn, allowed = play(spacing, rng, times[0], rng.randrange(12), disturb)
            times = (spacing.ended_at, spacing.bequest(), spacing.rest_until)
            history += turn
            slots |= allowed
        assert all(slots_in_use(history, start) <= most for start, most in slots.items())


@pytest.mark.parametrize("slots", [1, 2, 8])
def test_no_request_waits_longer_than_it_must(slots):
    history, _ = play(Spacing(0.5, slots), random.Random(slots), 100, 200, lambda *_: None)
    for start, _, _ in sorted(history)[slots:]:
        just_before = start - MARGIN_SECONDS - 1e-4
        held = sum(s < start and just_before < end + owed for s, end, owed in history)
        assert held >= slots
