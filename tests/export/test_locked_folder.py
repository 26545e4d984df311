import fcntl
import os

from crawl_assets.export import atomic_write


def test_another_programs_lock_on_the_folder_does_not_stop_an_export(tmp_path, monkeypatch):
    monkeypatch.setattr(atomic_write, "_GUARD_SECONDS", 0.05)
    held = os.open(tmp_path, os.O_RDONLY)
    try:
        fcntl.flock(held, fcntl.LOCK_EX)
        with atomic_write.replacing(tmp_path / "a.csv", lambda: None) as draft:
            draft.write_text("a")
    finally:
        os.close(held)
    assert (tmp_path / "a.csv").read_text() == "a"
