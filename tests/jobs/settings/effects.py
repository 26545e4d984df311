"""What each key's case changes, as the words that go and come. effects.txt holds the right ones.

After adding a case, run its test with RECORD_EFFECTS=1, and read the line that it writes.
"""

import os
import re
from collections import Counter
from pathlib import Path

FILE = Path(__file__).with_name("effects.txt")
MAX_WORDS = 8
_WORD = re.compile(r"[^\s,:()\[\]{}'\"\\]+")
_OPAQUE = re.compile(r"\b[0-9a-f]{16,}\b|-?\b\d{10,}\b")  # fingerprints, and hashes of URLs


def _words(sight):
    return _WORD.findall(_OPAQUE.sub("", re.sub(r"https?://[\d.]+:\d+", "SITE", repr(sight))))


def effect(before, after):
    old, new = _words(before), _words(after)
    gone, come = sorted(Counter(old) - Counter(new)), sorted(Counter(new) - Counter(old))
    shown = [f"-{word[:40]}" for word in gone[:MAX_WORDS]]
    shown += [f"+{word[:40]}" for word in come[:MAX_WORDS]]
    return " ".join(shown) or ("nothing" if before == after else "the same words, arranged anew")


def recorded():
    return dict(line.split(": ", 1) for line in FILE.read_text("utf-8").splitlines())


def expected(name, seen):
    if os.environ.get("RECORD_EFFECTS"):
        lines = sorted((recorded() | {name: seen}).items())
        FILE.write_text("".join(f"{name}: {text}\n" for name, text in lines), "utf-8")
    return recorded().get(name)
