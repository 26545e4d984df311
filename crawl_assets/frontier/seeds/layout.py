"""Works out from a seed file's first rows how it is split, and which column holds the URLs.

CSV sniffers take the commas and semicolons within a list of URLs for separators.
"""

import re
from dataclasses import dataclass

from crawl_assets.frontier.seeds.rows import Line, Row, SeedFileError, split_rows
from crawl_assets.jobs.text import CURLY_QUOTES, brief

_AROUND = " \t\n\r\xa0\u200b\ufeff\u3000"
_QUOTES = f"\"'<>{CURLY_QUOTES}"
_URL = re.compile(
    r"https?://[^\s/?#,;|]+([/?#].*)?"
    r"|(//)?(([\w-]+\.)+(xn--[\w-]+|[^\W\d_]{2,})\.?|localhost|\d+(\.\d+){3}|\[[\da-f:]+\])"
    r"(:\d+)?([/?#]\S*)?",
    re.IGNORECASE,
)
_SURE_NAME = re.compile(r"((start|seed) ?)?ur[li]s?|seeds?")
_LIKELY_NAME = re.compile(
    r"ur[li]s?|links?|(web ?)?(site|page|address)s?|web|www|domains?|host(name)?s?|home ?page"
    r"|href|loc"
)
_FORMULA = re.compile(r'=(?:HYPERLINK\(\s*)?"([^"]*)"(?:\s*[,;].*|\s*\))?', re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    column: int = 0
    header_line: int = 0
    header: tuple[str, ...] = ()


def clean(cell: str) -> str:
    """A cell without the spaces, quotes or formula around its value."""
    cell = cell.strip(_AROUND)
    if cell[:1] == "=" and (formula := _FORMULA.fullmatch(cell)):
        return formula[1]
    if len(cell) > 1 and cell[0] in _QUOTES and cell[-1] in _QUOTES:
        return cell[1:-1].strip(_AROUND)
    return cell.removeprefix("'")


def is_comment(cells: list[str]) -> bool:
    first = cells[0].lstrip(_AROUND)
    # "#" and "#12" are a column of row numbers.
    return first[:1] == "#" and (len(cells) == 1 or not re.fullmatch(r"#\d*", first))


def is_url(cell: str) -> bool:
    cell = clean(cell)
    return len(cell) < 10_000 and bool(_URL.fullmatch(cell))


def has_url(cells: list[str]) -> bool:
    return any(map(is_url, cells)) and not is_comment(cells)


def _rank(name: str) -> int:
    """How surely a column's name says that it holds the seeds."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    words = re.findall(r"[^\W_]+", spaced.lower())
    if _SURE_NAME.fullmatch(" ".join(words)):
        return 2
    return int(any(_LIKELY_NAME.fullmatch(word) for word in words))


def _is_lone_header(cell: str) -> bool:
    return _rank(cell) == 2 or bool(_LIKELY_NAME.fullmatch(clean(cell).lower().rstrip(":")))


def find_delimiter(lines: list[Line], is_named_table: bool) -> str | None:
    """What separates the columns, or None for a URL a line, commas and all."""
    scores = {delimiter: _score(lines, delimiter, is_named_table) for delimiter in "\t;,|"}
    best = max(scores, key=lambda delimiter: scores[delimiter])
    return best if scores[best] > (0, 0, 0) else None


def _score(lines: list[Line], delimiter: str, is_named_table: bool) -> tuple[int, int, int]:
    rows = list(split_rows(lines, delimiter))
    data = [(number, cells) for number, cells in rows if has_url(cells)]
    above = [cells for number, cells in rows if not data or number < data[0][0]]
    above = [cells for cells in above if not is_comment(cells)]
    wide = [(number, cells) for number, cells in data if len(cells) > 1]
    if above and len(above[-1]) == 1 and _is_lone_header(above[-1][0]):
        return 0, 0, 0
    if above and len(above[-1]) > 1 and (wide or not data):
        rank = max(map(_rank, above[-1]))
        matching = sum(len(cells) == len(above[-1]) for _, cells in wide)
        if rank or matching * 2 > len(data):
            return 1, matching, rank
    texts = dict(lines)
    # Without a header, a line that is one good URL is split only if the file's name says so.
    broken = [n for n, _ in wide if not is_url(texts[n]) or re.search(r'[\s"]', clean(texts[n]))]
    if len(wide if is_named_table else broken) * 2 > len(data):
        return 0, len(wide), len(broken)
    return 0, 0, 0


def find_layout(rows: list[Row]) -> Layout | None:
    """None when the rows hold neither a URL nor the name of a URL column."""
    rows = [row for row in rows if not is_comment(row[1])]
    header_line, header = _find_header(rows)
    counts: dict[int, list[str]] = {}
    for number, cells in rows:
        for column, cell in enumerate(cells):
            if number > header_line and is_url(cell):
                counts.setdefault(column, []).append(clean(cell).lower())
    ranks = dict(enumerate(map(_rank, header)))
    sure = [column for column, rank in ranks.items() if rank == 2]
    likely = [column for column in counts if ranks.get(column)]
    columns = [column for column in sure if column in counts] or sure or likely
    if not columns and counts:
        # A stray URL among notes, or a name such as report.pdf, makes no column of seeds.
        most = max(map(len, counts.values()))
        columns = [column for column, urls in counts.items() if len(urls) * 2 > most]
        columns = [c for c in columns if any("://" in url for url in counts[c])] or columns
    if len(columns) > 1:
        names = [brief(header[c]) if c < len(header) else str(c + 1) for c in sorted(columns)]
        raise SeedFileError(
            f"columns {' and '.join(names)} could each be the seeds; "
            "give the right one, and no other, the header url"
        )
    return Layout(columns[0], header_line, tuple(header)) if columns else None


def _find_header(rows: list[Row]) -> Row:
    first = next((index for index, row in enumerate(rows) if has_url(row[1])), len(rows))
    above = rows[:first]
    # Notes above the header may hold a URL themselves, as in "Source, https://...".
    if not any(max(map(_rank, cells)) == 2 for _, cells in above):
        for number, cells in rows[first + 1 : 10]:
            if len(cells) > 1 and max(map(_rank, cells)) == 2 and not has_url(cells):
                return number, cells
    if first < len(rows) and len(rows[first][1]) == 1 and all(len(row[1]) == 1 for row in above):
        return next((row for row in reversed(above) if _is_lone_header(row[1][0])), (0, []))
    columns = [c for _, cells in rows[first:] for c, cell in enumerate(cells) if is_url(cell)]

    def merit(row: Row) -> tuple[int, int, int]:
        number, cells = row
        names = [cells[c] for c in set(columns) if c < len(cells)] if columns else cells
        filled = sum(bool(cell.strip()) for cell in cells)
        return min(filled, 2), max(map(_rank, names), default=0), number

    return max(above, key=merit, default=(0, []))
