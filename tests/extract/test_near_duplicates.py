import random

import pytest

from crawl_assets.extract.near_duplicates import group_near_duplicates, simhash


def prose(seed, count=800):
    chance = random.Random(seed)
    return " ".join(f"word{chance.randrange(400)}" for _ in range(count))


def by_comparing_every_pair(hashes, distance):
    groups = list(range(len(hashes)))
    for at, one in enumerate(hashes):
        near = {groups[i] for i in range(at + 1) if (one ^ hashes[i]).bit_count() <= distance}
        groups = [min(near) if group in near else group for group in groups]
    return groups


def test_simhash_is_the_same_in_every_process_and_release():
    assert simhash("The quick brown fox") == simhash("the  quick, brown fox!") == 0x9D31CD58F3C4A081
    assert simhash("") == 0


def test_small_edits_group_with_the_original_and_other_texts_do_not():
    text = prose(1)
    texts = [prose(2), f"1 May 2025 {text}", f"9 June 2026 {text}", f"{text} {prose(3, 12)}"]
    texts.append(text[: len(text) // 2] + prose(4, 400))
    assert group_near_duplicates([simhash(each) for each in texts]) == [0, 1, 1, 1, 4]


@pytest.mark.parametrize("distance", [0, 1, 3, 4, 6])
@pytest.mark.parametrize("varying_bits", [16, 24, 64])
def test_groups_equal_those_from_comparing_every_pair(distance, varying_bits):
    chance = random.Random(distance)
    bits = chance.sample(range(64), varying_bits)
    centres = [chance.getrandbits(64) for _ in range(2)]
    hashes = [
        chance.choice(centres) ^ sum(1 << bit for bit in chance.sample(bits, chance.randint(2, 8)))
        for _ in range(600)
    ]
    assert group_near_duplicates(hashes, distance) == by_comparing_every_pair(hashes, distance)


def test_very_many_equal_hashes_form_one_group():
    assert group_near_duplicates([2**64 - 1] * 200_000 + [0]) == [0] * 200_000 + [200_000]


def test_no_hashes_give_no_groups():
    assert group_near_duplicates([]) == []
