"""What each key's case must change. effects.txt has words that must go (-) and come (+)."""

import re
from collections import Counter
from pathlib import Path

REARRANGED = "the same words, arranged anew"
_WORD = re.compile(r"[^\s,:()\[\]{}'\"\\]+")
_OPAQUE = re.compile(r"\b[0-9a-f]{16,}\b|-?\b\d{10,}\b")  # fingerprints, and hashes of URLs


def _words(sight):
    text = _OPAQUE.sub("", re.sub(r"https?://[\d.]+:\d+", "SITE", repr(sight)))
    return Counter(_WORD.findall(text))


def effect(before, after):
    old, new = _words(before), _words(after)
    words = {f"-{word}" for word in old - new} | {f"+{word}" for word in new - old}
    return words or ({REARRANGED} if before != after else set())


def expected():
    lines = Path(__file__).with_name("effects.txt").read_text("utf-8").splitlines()
    pairs = (line.split(": ", 1) for line in lines)
    return {name: {text} if text == REARRANGED else set(text.split()) for name, text in pairs}
