"""Chores that go on beside the work."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def repeating(chore: Callable[[], float | None], seconds: float, name: str) -> Iterator[None]:
    """Runs a chore every `seconds` in a thread. None is under way once the block has ended.

    A chore that gives a number sets the pause before its next turn. One that raises ends there.
    """
    done = threading.Event()

    def repeat() -> None:
        pause = seconds
        while not done.wait(pause):
            pause = chore() or seconds

    thread = threading.Thread(target=repeat, name=name, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
