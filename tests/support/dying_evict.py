"""Evicts all but the newest crawl, and sends itself SIGKILL at the Nth durable step.

    python -m tests.support.dying_evict N

A step is the moment after a rename, a deletion in the lake or a change to the ledger.
"""

import os
import signal
import sys

from crawl_assets.engine.retention.evict import evict, policy_of
from crawl_assets.store.home import open_home


def main(steps):
    left = int(steps)

    def counted(function):
        def wrapped(*arguments, **options):
            nonlocal left
            result = function(*arguments, **options)
            left -= 1
            if left == 0:
                os.kill(os.getpid(), signal.SIGKILL)
            return result

        return wrapped

    with open_home() as home:
        os.replace = counted(os.replace)
        home.lake.delete = counted(home.lake.delete)
        home.ledger.change = counted(home.ledger.change)
        evict(home, policy_of(home, keep=1), at_once=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
