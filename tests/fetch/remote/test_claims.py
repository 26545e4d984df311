"""The routes, with offers put straight into the ledger."""

import gzip
import hashlib
import json

import httpx
import pytest
from typer.testing import CliRunner

from crawl_assets.app.api.workers.claims import ClaimService
from crawl_assets.app.api.workers.receivers import set_receiver
from crawl_assets.app.cli.main import app
from crawl_assets.fetch.remote.offers import end_dead_generations
from crawl_assets.frontier.seeds.packed.format import source_lines
from crawl_assets.sdk import Attempt, Failure, Result, ServerError
from crawl_assets.store.ledger.claims import Offer
from tests.support.volunteering import result


@pytest.fixture
def later(project, monkeypatch):
    """Moves the ledger's clock on. The offers' owner stays alive."""
    ledger = project.home.ledger

    def move(seconds):
        now = ledger.now
        monkeypatch.setattr(ledger, "now", lambda: now() + seconds)
        project.home.liveness.renew()

    return move


def offer(project, count=1, owner=None):
    claims = project.home.ledger.claims
    generation, first = claims.begin(owner or project.home.liveness.owner), claims.reserve(count)
    told = {"job": "j", "method": "GET", "headers": [], "body": "", "timeout": 9, "max_body": 5000}
    hosts = [f"h{n}.example" for n in range(count)]
    claims.offer(
        [
            Offer(
                first + n, 1, generation, host, 0, 2, json.dumps(told | {"url": f"http://{host}/"})
            )
            for n, host in enumerate(hosts)
        ]
    )
    return generation


def test_batches_have_a_default_and_a_limit_and_never_overlap(project):
    offer(project, 400)
    ann = project.hand("ann")
    batches = [ann.post("claims").json()["claims"], ann.claim(256), ann.claim(256), ann.claim()]
    assert list(map(len, batches)) == [64, 256, 80, 0]
    assert len({c["id"] for c in batches[0]} | {c.id for b in batches[1:] for c in b}) == 400
    assert ann.post("claims", limit=257).json()["field"] == "limit"
    assert ann.post("claims", lease=301).json()["field"] == "lease"


def test_only_the_current_attempt_generation_and_worker_count(project):
    generation = offer(project)
    ann, bob = project.hand("ann"), project.hand("bob")
    (claim,) = ann.claim()
    others = [Attempt(**claim.named() | {key: 2}) for key in ("attempt", "generation")]
    for worker, attempt in ((ann, others[0]), (ann, others[1]), (bob, Attempt(**claim.named()))):
        failure = Failure(**attempt.named(), reason="dns")
        sent = Result(attempt, result(claim).record)
        for verdict in (worker.extend([attempt]), worker.fail([failure]), worker.deliver([sent])):
            assert (verdict.accepted, verdict.stale) == (0, [attempt])
    assert project.home.ledger.claims.collect(generation) == []
    assert ann.deliver([result(claim)]).accepted == 1
    assert [answer.worker for answer in project.home.ledger.claims.collect(generation)] == ["ann"]


def test_a_lease_ends_unless_it_is_extended_and_no_claim_lasts_for_ever(project, later):
    offer(project, 2)
    ann = project.hand("ann")
    kept, lapsed = ann.claim()
    later(200)
    assert ann.extend([kept]).accepted == 1
    later(200)
    assert [one.id for one in ann.extend([kept, lapsed]).stale] == [lapsed.id]
    extended = [later(290) or ann.extend([kept]).accepted for _ in range(11)]
    assert extended == [1] * 9 + [0, 0] or extended == [1] * 10 + [0]


def test_stale_results_are_left_out_and_the_rest_complete(project, later):
    offer(project, 2), offer(project, 1)
    ann = project.hand("ann")
    claims = ann.claim(1, lease=100) + ann.claim()
    later(200)
    verdict = ann.deliver(list(map(result, claims)))
    assert (verdict.accepted, [one.id for one in verdict.stale]) == (2, [claims[0].id])
    assert project.home.ledger.workers.of("ann").completed == 2


def test_a_host_rests_while_a_worker_may_still_send_a_dead_crawl_s_request(project, later):
    ledger, ann, bob = project.home.ledger, project.hand("ann"), project.hand("bob")
    offer(project, 2, owner="killed")
    ((*key, _),) = ledger.claims.claim("ann", 1, 300)
    end_dead_generations(project.home)
    offer(project, 2)
    assert [claim.url for claim in bob.claim()] == ["http://h1.example/"]
    old = dict(zip(("id", "attempt", "generation"), key, strict=True))
    assert ann.fail([Failure(**old, reason="released")]).accepted == 0
    later(3)
    end_dead_generations(project.home)
    assert [claim.url for claim in bob.claim()] == ["http://h0.example/"]


def rewritten(record, old, new):
    assert old in gzip.decompress(record)
    return gzip.compress(gzip.decompress(record).replace(old, new))


def test_a_record_that_is_not_the_one_claimed_gets_no_receipt(project):
    offer(project)
    ann = project.hand("ann")
    (claim,) = ann.claim()
    good = result(claim).record
    for record, cause in (
        (result(claim, url="http://else.example/").record, "not the URL that was claimed"),
        (rewritten(good, b"hello", b"jello"), "Block-Digest"),
        (rewritten(good, b"Payload-Digest: sha256:", b"Payload-Digest: md5:"), "Payload-Digest"),
        (rewritten(good, b"hello", b"hello!"), "Content-Length"),
        (rewritten(good, b"Type: response", b"Type: resource"), "not a WARC response"),
        (rewritten(good, b"127.0.0.1", b"127.0.0.1\nWARC-Type: x"), "malformed"),
        (rewritten(good, b"127.0.0.1", b"nowhere"), "not an address"),
        (result(claim, status=42).record, "no HTTP status"),
        (result(claim, b"x" * 5001).record, "max_body"),
        (result(claim, b"\0" * 2**24).record, "max_body"),
        (b"x" * 2**21, "max_body"),
        (good + good, "exactly one"),
        (good[:-5], "exactly one"),
        (b"plain text, and no gzip", "not gzip"),
    ):
        with pytest.raises(ServerError, match=f"422.*{cause}"):
            ann.upload([Result(claim, record)])
    assert list(project.home.lake.walk("uploads")) == []
    assert ann.deliver([Result(claim, good)]).accepted == 1


def test_a_url_takes_one_exact_file_for_a_time_and_a_receipt_is_needed(project, later):
    offer(project)
    ann, bob, lake = project.hand("ann"), project.hand("bob"), project.home.lake
    (claim,) = ann.claim()
    record = result(claim).record
    parts = [claim.named() | {"length": len(record)}]
    granted = ann.post("uploads", parts=parts, sha256=hashlib.sha256(record).hexdigest()).json()
    url, ticket = f"{project.url}/{granted['upload']['url']}", granted["upload"]["ticket"]

    def put(data, to=url):
        return httpx.put(to, content=data, timeout=120).status_code

    assert [put(record + b"!"), put(record[::-1]), put(record, url + "0")] == [413, 422, 403]
    assert ann.post("receipts", ticket=ticket).status_code == 409
    assert put(record) == put(record) == 204
    # A presigned URL lets anything be stored, so the receipt checks again.
    (path,) = lake.walk("uploads")
    for data, cause in ((record + b"!", "bytes"), (record[::-1], "sha256")):
        with lake.create(path) as local:
            local.write_bytes(data)
        assert cause in ann.post("receipts", ticket=ticket).json()["error"]
    assert put(record) == 204
    receipt = ann.post("receipts", ticket=ticket).json()["receipt"]
    for worker, forged in ((bob, receipt), (ann, ticket), (ann, "A" + receipt[1:]), (ann, "")):
        assert worker.post("claims/complete", receipt=forged).status_code == 403
    later(301)
    assert put(record) == 403
    assert ann.complete(receipt).accepted == 0
    later(7200)
    ClaimService(project.home).uploads.sweep()
    assert list(lake.walk("uploads")) == []


def test_an_upload_that_changes_after_its_receipt_is_offered_again(project, serve):
    ann, lake = project.hand("ann"), project.home.lake
    project.start_crawl(serve().url())
    claim = ann.next_claim()
    receipt, _ = ann.upload([result(claim)])
    (path,) = lake.walk("uploads")
    with lake.create(path) as local:
        local.write_bytes(result(claim, b"<h1>other</h1>").record)
    ann.complete(receipt)
    again = ann.next_claim()
    assert (again.id, again.attempt) == (claim.id, 2)


def test_a_receiver_stores_each_request_once_as_a_source(project):
    ann, home = project.hand("ann"), project.home
    jobs = [{"url": f"https://example.org/{n}", "hops": 1} for n in range(1000)]
    assert ann.post("receivers/found", jobs=jobs).status_code == 404
    set_receiver(home.ledger, "found", "test", is_open=True)
    stored = ann.submit("found", jobs)
    assert ann.submit("found", jobs) == stored
    with (home.path / "lake" / stored.source).open("rb") as file:
        assert [job.url for *_, job in source_lines(file, "it")] == [job["url"] for job in jobs]
    assert ann.post("receivers/found", jobs=[*jobs, jobs[0]]).json()["field"] == "jobs"
    assert ann.post("receivers/found", jobs=[jobs[0], {"url": 1}]).json()["field"] == "jobs[1]"
    assert ann.post("receivers/found", jobs=[{"url": "x" * 2**24}]).status_code == 413
    for depth in (220, 300):  # JSON that could be written, but never read back
        deep = {"url": "https://example.org/", "attr": {"a": json.loads("[" * depth + "]" * depth)}}
        assert ann.post("receivers/found", jobs=[deep]).json()["field"] == "jobs[0]"
    set_receiver(home.ledger, "found", "test", is_open=False)
    assert ann.post("receivers/found", jobs=jobs[:1]).status_code == 409
    assert list(home.lake.walk("receivers")) == [stored.source]
    assert home.ledger.workers.of("ann").discovered == 1000


def test_a_receiver_s_sources_are_merged_by_its_name(project, tmp_path):
    set_receiver(project.home.ledger, "found", "test", is_open=True)
    for name, paths in (("ann", "ba"), ("liar", "x"), ("bob", "ac")):
        project.hand(name).submit("found", [{"url": f"https://example.org/{p}"} for p in paths])
    project.home.ledger.receivers.withdraw("liar")
    merge = ["source", "merge", "--receiver", "found", "--output-prefix", str(tmp_path / "next")]
    assert CliRunner().invoke(app, merge, catch_exceptions=False).exit_code == 0
    with (tmp_path / "next-000001.jobs.jsonl.zst").open("rb") as file:
        assert [job.url[-1] for *_, job in source_lines(file, "it")] == ["b", "a", "c"]
