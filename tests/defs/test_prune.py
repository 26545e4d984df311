from crawl_assets.defs import prune
from crawl_assets.store.ledger.crawl_options import CrawlOptions
from crawl_assets.store.ledger.crawls import Crawl


def test_only_old_finished_crawls_lose_their_keys(home, instance, monkeypatch):
    now = home.ledger.now()
    for name, days, is_finished in [
        ("a.new", 0, True),
        ("a.recent", 29, True),
        ("a.old", 31, True),
        ("a.paused", 90, False),
        ("b.newest", 90, True),
    ]:
        at = now - days * 86_400
        home.ledger.crawls.add(
            Crawl(
                name, name[0], "v", "done", "run", CrawlOptions(), at, at if is_finished else None
            )
        )
        instance.add_dynamic_partitions("crawl", [name])
        instance.add_dynamic_partitions("level", [f"{name}.L000", f"{name}.L001"])

    assert prune.prune_history(instance, home) == 3
    kept = ["a.new", "a.recent", "a.paused", "b.newest"]
    assert instance.get_dynamic_partitions("crawl") == kept
    assert {key[:-5] for key in instance.get_dynamic_partitions("level")} == set(kept)

    monkeypatch.setattr(prune, "MAX_CELLS", 3 * home.shards)
    prune.prune_history(instance, home)
    assert instance.get_dynamic_partitions("crawl") == ["a.new", "a.paused", "b.newest"]
