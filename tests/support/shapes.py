"""Homes in this process share the described views that each would keep for `crawl.duckdb`.

Describing them is a quarter of a small crawl. Commands still describe their own.
"""

import shutil
import threading
from contextlib import suppress


def share(patch, kept):
    from crawl_assets.store.tables import snapshot

    write, copying = snapshot._write, threading.Lock()

    def write_with_shared(draft, views, shapes):
        name = snapshot._shape_file(views)
        with copying:
            if (kept / name).exists() and not shapes.exists():
                with suppress(OSError):  # in a test of a full disk
                    shapes.mkdir()
                    shutil.copyfile(kept / name, shapes / name)
        write(draft, views, shapes)
        with copying:
            if not (kept / name).exists():
                shutil.copyfile(draft, kept / name)

    patch.setattr(snapshot, "_write", write_with_shared)
