import random

from crawl_assets.engine.groups.deal import deal


def test_every_shard_is_dealt_once_the_busy_ones_evenly_and_then_nothing_moves():
    chance = random.Random(0)
    for _ in range(300):
        count, members = chance.randint(1, 12), chance.randint(1, 5)
        holders = [chance.randint(-1, members - 1) for _ in range(count)]
        held = [frozenset(s for s in range(count) if holders[s] == n) for n in range(members)]
        busy = frozenset(chance.sample(range(count), chance.randint(0, count)))
        hands = deal(held, count, busy)
        assert sorted(shard for hand in hands for shard in hand) == list(range(count))
        loads = [len(hand & busy) for hand in hands]
        assert max(loads) - min(loads) <= 1
        assert all(old - busy <= new for old, new in zip(held, hands, strict=True))
        assert deal(hands, count, busy) == hands
