"""Near duplicates: how many edited pages group with their original, and distinct pages by mistake.

    python -m benchmarks.duplicates FOLDER...

Each FOLDER holds distinct HTML pages, such as a manual.
"""

import argparse
import random
import re
import time
from pathlib import Path

from crawl_assets.extract.content import main_content
from crawl_assets.extract.near_duplicates import group_near_duplicates, simhash
from crawl_assets.extract.page import Page

DISTANCES = (3, 4, 5, 6)
LENGTHS = ((50, 150), (150, 300), (300, 600), (600, 10**9))
SENTENCE = re.compile(r"[A-Z][^.\n]{40,200}\.")


def report(label: str, pairs: list[tuple[str, str]]) -> None:
    gaps = [(simhash(one) ^ simhash(other)).bit_count() for one, other in pairs]
    shares = (sum(gap <= most for gap in gaps) / (len(gaps) or 1) for most in DISTANCES)
    print(f"{label:42}" + "".join(f"{share:6.0%}" for share in shares))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    texts = [
        main_content(Page("https://example.com/", path.read_bytes())).document_text
        for folder in parser.parse_args().folders
        for path in sorted(folder.rglob("*.html"))
    ]
    chance = random.Random(0)
    spare = [sentence for text in texts for sentence in SENTENCE.findall(text)]
    print(f"{f'{len(texts)} pages; distance':42}" + "".join(f"{most:6}" for most in DISTANCES))
    for least, most in LENGTHS:
        chosen = [t for t in texts if least <= len(t.split()) < most and SENTENCE.search(t)]
        dated = [(f"{t}\nUpdated 3 March 2025", f"{t}\nUpdated 17 April 2026") for t in chosen]
        report(f"{len(chosen)} from {least} words, date changed", dated)
        edited = [
            (text, text.replace(chance.choice(SENTENCE.findall(text)), chance.choice(spare), 1))
            for text in chosen
        ]
        report(f"{len(chosen)} from {least} words, sentence changed", edited)
    hashes = [simhash(text) for text in texts]
    lost = (len(texts) - len(set(group_near_duplicates(hashes, most))) for most in DISTANCES)
    print(f"{'distinct pages grouped':42}" + "".join(f"{count:6}" for count in lost))
    million = [chance.getrandbits(64) for _ in range(10**6)]
    started = time.process_time()
    group_near_duplicates(million)
    print(f"a million random hashes: {time.process_time() - started:.1f} CPU seconds")


if __name__ == "__main__":
    main()
