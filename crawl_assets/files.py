"""The small files that people hand over, and those that hold a key."""

import codecs
import os
import tempfile
from contextlib import suppress
from pathlib import Path

from crawl_assets.errors import InputError


def read_file(path: Path, what: str, max_bytes: int, advice: str = "") -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot read the {what}: {error.strerror}") from None
    if len(data) > max_bytes:
        raise InputError(f"{path}: a {what} is at most {max_bytes >> 20} MiB{advice}")
    return data


def file_codec(data: bytes) -> str:
    """UTF-8, 16 or 32. A detector would guess at other encodings too, and so misread a URL."""
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    # Without a mark, UTF-16 shows as a zero beside each ASCII character.
    for codec, half in (("utf-16-le", data[1:512:2]), ("utf-16-be", data[:512:2])):
        if half.count(0) * 2 > len(half):
            return codec
    return "utf-8-sig"


def file_text(data: bytes, errors: str = "strict") -> str:
    return data.decode(file_codec(data), errors).lstrip("\ufeff")


def write_once(path: Path, data: bytes) -> None:
    """Readable by its owner alone, whole or absent, and never in place of another."""
    with tempfile.NamedTemporaryFile(dir=path.parent) as draft:
        draft.write(data)
        draft.flush()
        os.fsync(draft.fileno())
        with suppress(FileExistsError):
            os.link(draft.name, path)
