"""An extraction process. It answers each pickled batch on its input, until that closes."""

import os
import pickle
import sys

from crawl_assets.errors import for_user
from crawl_assets.extract.batch import BatchReader
from crawl_assets.jobs.model import Job
from crawl_assets.store.lake import open_lake


def main() -> None:
    requests, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that nothing printed can pass for an answer

    def answer(value: object) -> None:
        pickle.dump(value, answers, protocol=5)
        answers.flush()

    try:
        document, lake_url, topics = pickle.load(requests)
        reader = BatchReader(Job.model_validate_json(document), open_lake(lake_url), topics)
        answer("ready")
        while True:
            place, batch = pickle.load(requests)
            try:
                result: object = reader.read(place, batch)
            except Exception as error:
                result = for_user(error)
            answer(result)
    except (EOFError, pickle.UnpicklingError, BrokenPipeError):
        os._exit(0)


if __name__ == "__main__":
    main()
