"""Reading a scanned page, with the models that come inside RapidOCR's package."""

import signal
from collections.abc import Callable
from functools import cache, partial
from importlib.util import find_spec
from statistics import median
from typing import Any, NamedTuple

import pypdfium2 as pdfium

MAX_PAGES = 200
PAGE_CPU_SECONDS = 60
LONGEST_SIDE_PIXELS = 2000
_SURE = 0.9


class Piece(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float
    text: str
    score: float = 1  # how sure the reader is


@cache
def is_installed() -> bool:
    return all(map(find_spec, ("rapidocr", "onnxruntime")))


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    # There is a worker for each core already.
    threads = {"EngineConfig.onnxruntime.intra_op_num_threads": 1}
    return RapidOCR(params={"Global.log_level": "error", "Global.use_cls": False, **threads})


def read_page(sheet: pdfium.PdfPage, margin: float) -> tuple[str, list[str]]:
    """Its text, and the lines of it that lie in that share of its top and bottom."""
    pieces = upright(partial(_pieces, sheet))
    edges = ([p for p in pieces if p.bottom < margin], [p for p in pieces if p.top > 1 - margin])
    lines = [line for own in edges if own for line in in_order(own).splitlines() if line]
    return in_order(pieces) if pieces else "", lines


def _pieces(sheet: pdfium.PdfPage, degrees: int) -> list[Piece]:
    """Placed in units of the page's height."""
    if signal.getitimer(signal.ITIMER_PROF)[0]:  # a worker's limit holds for each reading
        signal.setitimer(signal.ITIMER_PROF, PAGE_CPU_SECONDS)
    scale = LONGEST_SIDE_PIXELS / max(sheet.get_size())
    picture = sheet.render(scale=scale, rotation=degrees).to_numpy()
    found = _engine()(picture)
    if not found.txts:
        return []
    boxes = zip(found.boxes / len(picture), found.txts, found.scores, strict=True)
    return [
        Piece._make((*box.min(axis=0), *box.max(axis=0), text, score)) for box, text, score in boxes
    ]


def upright(read: Callable[[int], list[Piece]]) -> list[Piece]:
    """A sheet may have been scanned sideways or upside down, and then reads as nonsense."""
    first = read(0)
    across = sum(piece.right - piece.left for piece in first)
    is_sideways = across < sum(piece.bottom - piece.top for piece in first)
    turn = 90 if is_sideways else 0
    pieces = read(turn) if turn else first
    if _sure_characters(pieces) >= sum(len(piece.text) for piece in pieces) / 2:
        return pieces
    return max(pieces, read(turn + 180), key=_sure_characters)


def _sure_characters(pieces: list[Piece]) -> int:
    return sum(len(piece.text) for piece in pieces if piece.score >= _SURE)


def in_order(pieces: list[Piece]) -> str:
    """Lines of text: two columns one after the other, and an empty line at each wide gap."""
    middle = (min(piece.left for piece in pieces) + max(piece.right for piece in pieces)) / 2
    height = median(piece.bottom - piece.top for piece in pieces)
    ordered: list[Piece] = []
    band: list[Piece] = []  # what lies between two lines that cross the middle
    for piece in [*sorted(pieces, key=lambda piece: piece.top), None]:
        if piece and not piece.left + height < middle < piece.right - height:
            band.append(piece)
            continue
        right = [one for one in band if one.left + one.right > 2 * middle]
        if len(right) > 2 and median(len(one.text) for one in right) > 25:  # and not a table
            band = [one for one in band if one not in right] + right
        ordered += [*band, piece] if piece else band
        band = []
    lines: list[list[Piece]] = []
    for piece in ordered:
        if lines and abs(piece.top - lines[-1][0].top) < height / 2:
            lines[-1].append(piece)
        else:
            if lines and not -2 * height < piece.top - lines[-1][0].bottom < 0.7 * height:
                lines.append([])
            lines.append([piece])
    return "\n".join(" ".join(piece.text for piece in sorted(line)) for line in lines)
