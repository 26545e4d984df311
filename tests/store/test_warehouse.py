from crawl_assets.store import warehouse


def test_a_memory_limit_also_limits_the_threads(tmp_path, monkeypatch):
    monkeypatch.setattr(warehouse, "MAX_THREADS", 1)
    with warehouse.connect(tmp_path) as db:
        assert warehouse.scalar(db, "SELECT current_setting('threads')") == 1
