import gzip
import io
import json
import random
from pathlib import Path

import pytest
import zstandard
from typer.testing import CliRunner

from crawl_assets.app.cli.main import app
from crawl_assets.errors import InputError
from crawl_assets.frontier.seeds.packed import unique, writing
from crawl_assets.frontier.seeds.packed.format import SourceJob, default_id, source_lines
from crawl_assets.store.lake import open_lake
from tests.support import services
from tests.support.crawler import page

EXAMPLE_ID = "j1_92f50438a02ab171b6735678275a2f9db233d4c88e301a0243886c2679ce7070"
A = "https://a.example/"
LOOPBACK = {"allow_addresses": ["127.0.0.0/8"]}


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def packed(*lines):
    text = [line if isinstance(line, bytes) else json.dumps(line).encode() for line in lines]
    return zstandard.ZstdCompressor(write_checksum=True).compress(b"\n".join(text))


def jobs_in(data):
    return [job for _, _, job in source_lines(io.BytesIO(data), "s")]


def lines_of(path):
    with zstandard.open(path) as file:
        return file.read().splitlines()


def source(*arguments):
    result = CliRunner().invoke(app, ["source", *arguments], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout.split()


def pack(data, *options):
    Path("jobs.txt").write_bytes(data)
    source("pack", "--input", "jobs.txt", "--output", "out.zst", *options)
    return lines_of("out.zst")


def merge(*inputs, per_file=100):
    names = [f"in-{number}" for number in range(len(inputs))]
    for name, lines in zip(names, inputs, strict=True):
        Path(name).write_bytes(packed(*lines))
    return source("merge", "--input", *names, "--output-prefix=P", f"--jobs-per-file={per_file}")


def files():
    return sorted(path.name for path in Path().iterdir())


def test_the_command_packs_a_pipe_as_savewebhq_spells_it(crawler):
    crawler.cli("source", "pack", "--input", "-", "--output", "F", input="https://example.org/\n")
    assert lines_of("F") == [
        b'{"id":"%b","url":"https://example.org/","via":null}' % EXAMPLE_ID.encode()
    ]


def test_lines_of_each_savewebhq_version_are_read_across_frames():
    full = {"id": "a:1", "url": A, "type": "asset", "via": A, "hops": 2, "attr": {"k": [1]}}
    skippable = b"\x50\x2a\x4d\x18\x02\0\0\0hi"
    data = skippable + packed(full, b" \r", b"") + packed({"value": "https://example.org/"})
    assert jobs_in(data) == [SourceJob(**full), SourceJob(EXAMPLE_ID, "https://example.org/")]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (b"{", "is not JSON"),
        (b'{"url": "\xff"}', "is not JSON"),
        (b'{"url": "\\ud800"}', "is not JSON"),
        (b"[" * 60_000, "is not JSON"),
        (b" " * 2**16 + b"{}", "is longer than 64 KiB"),
        ([A], "is not a JSON object"),
        ({"id": "a"}, "url must"),
        ({"url": "é" * 4097}, "url must"),
        ({"url": A, "value": A}, "has both"),
        ({"url": A, "depth": 1}, "has the unknown key 'depth'"),
        ({"url": A, "id": "a b"}, "id must"),
        ({"url": A, "type": ["seed"]}, "type must"),
        ({"url": A, "via": 1}, "via must"),
        ({"url": A, "hops": -1}, "hops must"),
        ({"url": A, "hops": True}, "hops must"),
        ({"url": A, "attr": []}, "attr must"),
        ({"url": A, "attr": {"k": "x" * 8192}}, "attr must"),
    ],
)
def test_a_bad_line_is_named(line, words):
    with pytest.raises(InputError, match=f"^s:2: {words}"):
        jobs_in(packed({"url": "é" * 4096}, line))


def test_no_cut_or_changed_byte_is_misread():
    data = packed(*({"url": f"{A}{number}"} for number in range(40)))
    whole = jobs_in(data)
    for at in range(len(data)):
        with pytest.raises(InputError):
            jobs_in(data[:at])
        try:
            found = jobs_in(data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :])
        except InputError:
            continue
        assert found == whole
    with pytest.raises(InputError):
        jobs_in(data + b"x")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gzip"])
def test_pack_keeps_urls_as_given_however_the_list_was_saved(encoding):
    url = "HTTP://Bücher.example:80/a/../b#c"
    text = f'# a list\r\n{url}\t\r\n\r\n{{"url": "{A}", "type": "seed", "hops": 1}}\r\n{url}'
    data = gzip.compress(text.encode()) if encoding == "gzip" else text.encode(encoding)
    assert list(map(json.loads, pack(data, "--type", "asset"))) == [
        {"id": default_id(url, "asset"), "url": url, "type": "asset", "via": None},
        {"id": default_id(A), "url": A, "via": None, "hops": 1},
    ]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"https://a.example/\na.example", "jobs.txt:2: 'a.example' is not one http"),
        (b"https://a.example/ https://b.example/", "one a line"),
        (b"https://a.example/\xe9", "not UTF-8"),
        (b"\n", "holds no URL"),
        (packed({"url": A}), "compressed already"),
    ],
)
def test_pack_refuses_a_bad_list_whole(data, words):
    with pytest.raises(InputError, match=words):
        pack(data)
    assert files() == ["jobs.txt"]


@pytest.mark.parametrize("run_jobs", [7, 300, 1000])
def test_merge_keeps_order_and_the_first_of_each_id(monkeypatch, run_jobs):
    monkeypatch.setattr(unique, "RUN_JOBS", run_jobs)
    numbers = random.Random(run_jobs).choices(range(350), k=600)
    jobs = [{"id": f"n{n}", "url": f"{A}{n}", "hops": at} for at, n in enumerate(numbers)]
    firsts = [SourceJob(**jobs[numbers.index(number)]) for number in dict.fromkeys(numbers)]
    made = merge(jobs[:250], [], jobs[250:])
    assert made == [f"P-00000{number}.jobs.jsonl.zst" for number in (1, 2, 3)]
    found = [jobs_in(Path(name).read_bytes()) for name in made]
    assert found == [firsts[:100], firsts[100:200], firsts[200:]]


def test_attr_is_compared_by_value_and_copied_as_spelt():
    line = b'{"id":"a","url":"u","via":null,"attr":{"x":1.10,"y":2}}'
    (made,) = merge([line], [{"id": "a", "url": "u", "type": "seed", "attr": {"y": 2, "x": 1.1}}])
    assert lines_of(made) == [line]


@pytest.mark.parametrize("run_jobs", [2, 100])
@pytest.mark.parametrize("change", [{"url": A + "b"}, {"type": "asset"}, {"attr": {"k": 1}}])
def test_a_conflict_names_both_lines_and_leaves_no_output(monkeypatch, change, run_jobs):
    monkeypatch.setattr(unique, "RUN_JOBS", run_jobs)
    job, others = {"id": "a", "url": A}, [{"url": f"{A}{number}"} for number in range(5)]
    words = f"in-1:6: the id a has another {next(iter(change))} at in-0:2"
    with pytest.raises(InputError, match=words):
        merge([others[0], job], [*others, job | change], per_file=1)
    assert files() == ["in-0", "in-1"]


def test_nothing_is_overwritten():
    for name in ("out.zst", "P-000009.jobs.jsonl.zst"):
        Path(name).write_text("mine")
    with pytest.raises(InputError, match="never overwritten"):
        pack(A.encode())
    with pytest.raises(InputError, match="never overwritten"):
        merge([{"url": A}])
    assert Path("out.zst").read_text() == "mine"


def test_a_file_that_appears_meanwhile_is_kept_and_the_others_are_removed():
    theirs = Path("P-000002.jobs.jsonl.zst")

    def entries():
        theirs.write_text("theirs")
        for job in (SourceJob("a", A), SourceJob("b", A)):
            yield "in", 1, job.line(), job

    with pytest.raises(InputError, match="never overwritten"):
        writing.write_numbered(entries(), "P", 1)
    assert (files(), theirs.read_text()) == ([theirs.name], "theirs")


def test_a_source_is_a_start_file_and_loading_it_twice_over_adds_nothing(crawler, serve):
    site = serve({"/a": page("/c"), "/b": page(), "/c": page()})
    data = packed({"url": site.url("/a")}, {"url": site.url("/b")}, {"url": "mailto:a@b"}, b"")
    Path("seeds").write_bytes(data * 2)
    crawler.run(start_file="seeds", fetch=LOOPBACK)
    assert crawler.outcomes() == dict.fromkeys(["/a", "/b", "/c"], "fetched")
    assert sorted(site.paths()) == ["/a", "/b", "/c"]


def test_a_corrupt_source_loads_nothing(crawler, serve):
    site = serve({})
    Path("seeds.zst").write_bytes(packed(*({"url": site.url(f"/{n}")} for n in range(9000)))[:-2])
    with pytest.raises(InputError, match=r"seeds\.zst: .* cut short"):
        crawler.run(start_file="seeds.zst")
    assert (crawler.sql("FROM crawls"), site.paths()) == ([], [])


@pytest.mark.services
def test_a_source_in_a_bucket_is_a_start_file_and_an_input(crawler, serve, monkeypatch):
    site, bucket = serve({"/a": page()}), services.s3().bucket()
    services.use(monkeypatch, services.s3().env, crawler)
    lines = pack(site.url("/a").encode())
    open_lake(bucket).put("lists/a.zst", Path("out.zst"))
    crawler.run(start_file=f"{bucket}/lists/a.zst", fetch=LOOPBACK)
    assert crawler.outcomes() == {"/a": "fetched"}
    (made,) = source("merge", "--input", f"{bucket}/lists/a.zst", "out.zst", "--output-prefix", "P")
    assert lines_of(made) == lines
    with pytest.raises(InputError, match=r"lists/gone\.zst: cannot read"):
        crawler.run(start_file=f"{bucket}/lists/gone.zst")
