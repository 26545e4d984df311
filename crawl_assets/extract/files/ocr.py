"""Reading a scanned page, with the models that come inside RapidOCR's package."""

import signal
from functools import cache
from importlib.util import find_spec
from statistics import median
from typing import Any, NamedTuple

import pypdfium2 as pdfium

MAX_PAGES = 200
PAGE_CPU_SECONDS = 60
LONGEST_SIDE_PIXELS = 2000


class Piece(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float
    text: str


@cache
def is_installed() -> bool:
    return all(map(find_spec, ("rapidocr", "onnxruntime")))


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    # There is a worker for each core already.
    threads = {"EngineConfig.onnxruntime.intra_op_num_threads": 1}
    return RapidOCR(params={"Global.log_level": "error", "Global.use_cls": False, **threads})


def read_page(sheet: pdfium.PdfPage) -> str:
    if signal.getitimer(signal.ITIMER_PROF)[0]:  # a worker's limit holds for each scanned page
        signal.setitimer(signal.ITIMER_PROF, PAGE_CPU_SECONDS)
    found = _engine()(sheet.render(scale=LONGEST_SIDE_PIXELS / max(sheet.get_size())).to_numpy())
    if not found.txts:
        return ""
    corners = zip(found.boxes.min(axis=1), found.boxes.max(axis=1), found.txts, strict=True)
    return in_order([Piece(low[0], low[1], high[0], high[1], text) for low, high, text in corners])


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
