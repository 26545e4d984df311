"""The tests' temporary folders."""

import os
import shutil
import tempfile

MEMORY = "/dev/shm"
ROOM_BYTES = 8 * 2**30


def keep_in_memory():
    """A small crawl waits a third of its time for the disk. TMPDIR chooses another place."""
    if "TMPDIR" in os.environ or not os.access(MEMORY, os.W_OK):
        return
    can_hold_programs = not os.statvfs(MEMORY).f_flag & os.ST_NOEXEC
    if can_hold_programs and shutil.disk_usage(MEMORY).free > ROOM_BYTES:
        os.environ["TMPDIR"] = tempfile.tempdir = MEMORY


def empty(folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(exist_ok=True)
