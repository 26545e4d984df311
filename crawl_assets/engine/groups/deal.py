"""Which group should hold which shards. Every member works it out alike, from the ledger."""

from collections.abc import Sequence


def deal(held: Sequence[frozenset[int]], count: int, busy: frozenset[int]) -> list[frozenset[int]]:
    """Evens out the busy shards, and moves no other that has a holder. `held` is oldest first."""
    hands = [set(shards) for shards in held]

    def load(hand: set[int]) -> int:
        return len(hand & busy)

    for shard in sorted(set(range(count)).difference(*hands), key=lambda n: (n not in busy, n)):
        min(hands, key=load).add(shard)
    while load(most := max(hands, key=load)) - load(least := min(hands, key=load)) > 1:
        least.add(shard := max(most & busy))
        most.remove(shard)
    return list(map(frozenset, hands))
