import gzip
import io

import pytest

from crawl_assets.engine.warc_import.records import Damage, WarcReader
from tests.support.archives import http, record, response

RECORDS = [response("/a", "first"), record("response", "<http://old.example/b>", http("second"))]
PACKINGS = {
    "plain": b"".join(RECORDS),
    "each": b"".join(map(gzip.compress, RECORDS)),
    "whole": gzip.compress(b"".join(RECORDS)),
    "padded": b"".join(gzip.compress(one) + b"\0" * 9 for one in RECORDS),
    "version 1.1": b"".join(RECORDS).replace(b"WARC/1.0", b"WARC/1.1"),
}


def reader_of(data, limit=2**20):
    return WarcReader(io.BufferedReader(io.BytesIO(data)), limit)


@pytest.mark.parametrize("packing", PACKINGS)
def test_every_packing_gives_the_same_records(packing):
    found = [(r.uri(), r.block, r.is_intact) for r in reader_of(PACKINGS[packing])]
    assert found == [
        ("http://old.example/a", http("first"), True),
        ("http://old.example/b", http("second"), True),
    ]


@pytest.mark.parametrize("packing", ["plain", "each", "whole"])
def test_a_file_cut_anywhere_gives_only_whole_records_and_is_noticed(packing):
    data = PACKINGS[packing]
    between = {
        "plain": {end - n for end in (len(RECORDS[0]), len(data)) for n in range(5)},
        "each": {len(gzip.compress(RECORDS[0]))},
        "whole": set(),
    }[packing]
    for length in range(1, len(data)):
        blocks, is_noticed = [], False
        try:
            for found in reader_of(data[:length]):
                blocks.append(found.block)
        except Damage:
            is_noticed = True
        assert blocks == [http("first"), http("second")][: len(blocks)]
        assert is_noticed or length in between, length


def test_corrupt_gzip_is_blamed_on_its_own_record():
    first, second = map(gzip.compress, RECORDS)
    reader = reader_of(first + second[:-8] + b"\0\0\0\0" + second[-4:] + first)
    with pytest.raises(Damage, match="gzip data is corrupt"):
        list(reader)
    assert reader.number == 2


@pytest.mark.parametrize("change", [-1, 50])
def test_a_wrong_length_is_damage(change):
    length = len(http("first"))
    data = PACKINGS["plain"].replace(b": %d\r" % length, b": %d\r" % (length + change), 1)
    reader = reader_of(data)
    with pytest.raises(Damage, match="Content-Length"):
        list(reader)
    assert reader.place == "record 1 (http://old.example/a)"


def test_a_changed_byte_contradicts_the_digest():
    found = list(reader_of(PACKINGS["plain"].replace(b"first", b"fIrst")))
    assert [one.is_intact for one in found] == [False, True]


def test_a_long_block_is_checked_but_not_held():
    (found,) = reader_of(gzip.compress(response("/", b"x" * 5_000_000)), limit=1000)
    assert (len(found.block), found.length > 5_000_000, found.is_intact) == (1000, True, True)
