"""Declaring a table once, as the class of its rows.

SQLAlchemy's ORM does this too, but its rows cannot be frozen, and every command would import it.
"""

from collections.abc import Collection
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import sqlalchemy as sa

metadata = sa.MetaData()


class _NumbersColumn(sa.TypeDecorator[frozenset[int]]):
    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: frozenset[int] | None, dialect: sa.Dialect) -> str | None:
        return None if value is None else " ".join(map(str, sorted(value)))

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> frozenset[int] | None:
        return None if value is None else frozenset(map(int, value.split()))


Big = Annotated[int, sa.BigInteger]
Numbers = Annotated[frozenset[int], _NumbersColumn]
_TYPES = {str: sa.Text, int: sa.Integer, float: sa.Double, bool: sa.Boolean, bytes: sa.LargeBinary}


def _column(name: str, kind: Any, **options: Any) -> sa.Column[Any]:
    if is_optional := type(None) in get_args(kind):
        kind = get_args(kind)[0]
    stored: Any = sa.JSON if get_origin(kind) is dict else _TYPES.get(kind, sa.Text)
    if get_origin(kind) is Annotated:
        stored = get_args(kind)[1]
    counts_up = (name, kind) == ("id", int)
    return sa.Column(name, stored, nullable=is_optional, autoincrement=counts_up, **options)


def declare(name: str, row: Any, *more: Any, key: str, indexed: Collection[str] = ()) -> sa.Table:
    """A column for each field of a class or dict, then `more`. `key` has spaces between names."""
    fields = row if isinstance(row, dict) else get_type_hints(row, include_extras=True)
    columns = (_column(one, kind, index=one in indexed) for one, kind in fields.items())
    return sa.Table(name, metadata, *columns, *more, sa.PrimaryKeyConstraint(*key.split()))
