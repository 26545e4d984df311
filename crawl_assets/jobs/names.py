"""What a job may be called. Its name is also its SQL schema."""

import re

from crawl_assets.jobs.text import brief

MAX_NAME_LENGTH = 63
# The words that DuckDB does not take, unquoted, as a schema. A test holds the list to DuckDB.
_KEYWORDS = """
    all analyse analyze and anti any array as asc asof asymmetric at authorization binary both
    by case cast check collate collation column columns concurrently constraint create cross
    default deferrable desc describe distinct do else end except false fetch for foreign freeze
    from full generated glob group having ilike in initially inner intersect into is isnull join
    lambda lateral leading left like limit map natural not notnull null offset on only or order
    outer overlaps pivot pivot_longer pivot_wider placing positional primary qualify references
    returning right select semi show similar some struct summarize symmetric system table
    tablesample temp then to trailing true try_cast tuple union unique unpack unpivot using
    variadic verbose when where window with
"""
_SCHEMAS = "main temp system memory crawl information_schema pg_catalog"
RESERVED_NAMES = frozenset(f"{_KEYWORDS} {_SCHEMAS}".split())


def check_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", name):
        raise ValueError(
            f"{brief(name)} must start with a letter and hold only A-Z, a-z, 0-9, _ and -"
        )
    if len(name) > MAX_NAME_LENGTH:
        raise ValueError(f"is longer than {MAX_NAME_LENGTH} characters")
    if name.lower().replace("-", "_") in RESERVED_NAMES:
        raise ValueError(f"{name!r} is reserved in SQL, where it names a schema; try {name}_job")
    return name
