import gzip
import random
import tracemalloc
import zlib

import brotli
import pytest
import zstandard

from crawl_assets.web.codings import ACCEPT_ENCODING, MAX_MEMBERS, BodyError, decode_body

PAGE = random.Random(1).randbytes(100_000).hex().encode() + b" " * 600_000
LIMIT = 1_000_000
ENCODERS = {
    "gzip": ("gzip", lambda data: gzip.compress(data, 1)),
    "x-gzip": ("X-Gzip", lambda data: gzip.compress(data, 1)),
    "zlib": ("deflate", lambda data: zlib.compress(data, 1)),
    "raw deflate": ("deflate", lambda data: zlib.compress(data, 1, -15)),
    "br": ("br", lambda data: brotli.compress(data, quality=2)),
    "zstd": (
        "zstd",
        lambda data: zstandard.ZstdCompressor(write_content_size=False).compress(data),
    ),
}
each_coding = pytest.mark.parametrize(("label", "encode"), ENCODERS.values(), ids=ENCODERS)


def reason_for(raw, label, limit=LIMIT):
    with pytest.raises(BodyError) as error:
        decode_body(raw, label, limit)
    return error.value.reason


@each_coding
def test_body_is_decoded_up_to_exactly_the_limit(label, encode):
    assert decode_body(encode(PAGE), label, len(PAGE)) == PAGE
    assert reason_for(encode(PAGE), label, len(PAGE) - 1) == "too_large"
    assert decode_body(encode(b""), label, LIMIT) == decode_body(b"", label, LIMIT) == b""


@each_coding
def test_stream_cut_anywhere_is_truncated(label, encode):
    small, large = encode(b"<p>ok" * 20), encode(PAGE)
    for raw in [*(small[:n] for n in range(1, len(small))), large[: len(large) // 2], large[:-1]]:
        assert reason_for(raw, label) == "truncated"


@each_coding
def test_bomb_stops_in_memory_near_the_limit(label, encode):
    bomb = encode(b" " * 50_000_000)
    tracemalloc.start()
    try:
        assert reason_for(bomb, label) == "too_large"
        assert tracemalloc.get_traced_memory()[1] < LIMIT + 9_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("label", ACCEPT_ENCODING.split(", "))
def test_garbage_is_a_bad_encoding(label):
    assert reason_for(b"\xff" * 50, label) == "bad_encoding"


def test_wrong_gzip_checksum_is_a_bad_encoding():
    assert reason_for(gzip.compress(b"ok")[:-8] + bytes(8), "gzip") == "bad_encoding"


@pytest.mark.parametrize("name", ["gzip", "zstd"])
def test_every_member_is_read(name):
    label, encode = ENCODERS[name]
    parts = [b"a", PAGE, b"", b"b" * 262_144, b"c"]
    assert decode_body(b"".join(map(encode, parts)), label, 2 * LIMIT) == b"".join(parts)
    assert reason_for(encode(b"a") + encode(PAGE)[:-9], label) == "truncated"
    assert reason_for(encode(b"") * (MAX_MEMBERS + 1), label) == "bad_encoding"


def test_text_after_a_gzip_stream_is_ignored():
    assert decode_body(gzip.compress(b"ok") + b"\n<!-- cached -->", "gzip", LIMIT) == b"ok"


def test_stacked_codings_are_undone_last_first():
    assert decode_body(brotli.compress(gzip.compress(b"ok")), "gzip, identity, br", LIMIT) == b"ok"


def test_unknown_label_means_no_coding():
    assert decode_body(b"<p>ok", "UTF-8", LIMIT) == b"<p>ok"
    assert reason_for(b"<p>ok", "", 4) == "too_large"
