"""The parent of the extraction processes, which share the memory and the time of its imports.

Each + on its input asks for one, and anything else ends them all. Its output is a socket, which
carries each new one's pipes.
"""

import gc
import os
import pickle
import signal
import socket
import traceback
from contextlib import suppress
from typing import IO, NoReturn

from crawl_assets.errors import for_user
from crawl_assets.extract.archived import Fetched
from crawl_assets.extract.batch import BatchReader
from crawl_assets.jobs.model import Job
from crawl_assets.store.lake import open_lake


def _answer_batches(requests: IO[bytes], answers: IO[bytes]) -> NoReturn:
    def answer(value: object) -> None:
        pickle.dump(value, answers, protocol=5)
        answers.flush()

    document, lake_url, topics = pickle.load(requests)
    reader = BatchReader(Job.model_validate_json(document), open_lake(lake_url), topics)
    answer("ready")
    while True:
        place, batch = pickle.load(requests)
        try:
            result: object = reader.read(place, list(map(Fetched._make, batch)))
        except Exception as error:
            result = for_user(error)
        answer(result)


def _fork(pool: socket.socket) -> int:
    (requests, to_worker), (from_worker, answers) = os.pipe(), os.pipe()
    if pid := os.fork():
        with suppress(OSError):  # the pool has gone, which the input shows next
            socket.send_fds(pool, [b"."], [to_worker, from_worker])
        for descriptor in (requests, to_worker, from_worker, answers):
            os.close(descriptor)
        return pid
    try:
        for descriptor in (pool.detach(), to_worker, from_worker):
            os.close(descriptor)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        _answer_batches(os.fdopen(requests, "rb"), os.fdopen(answers, "wb"))
    except (EOFError, pickle.UnpicklingError, BrokenPipeError):
        pass
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)


def main() -> None:
    pool = socket.socket(fileno=os.dup(1))
    os.dup2(2, 1)  # so that nothing printed can pass for an answer
    gc.freeze()  # or each worker's collections would write to every shared page
    workers: list[int] = []
    while os.read(0, 1) == b"+":
        workers = [pid for pid in workers if not os.waitpid(pid, os.WNOHANG)[0]]
        workers.append(_fork(pool))
    for pid in workers:
        os.kill(pid, signal.SIGKILL)
    for pid in workers:
        os.waitpid(pid, 0)
    os._exit(0)


if __name__ == "__main__":
    main()
