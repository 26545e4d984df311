"""`crawl sql`: one query, or a shell."""

import re
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, cast, get_args

import typer

from crawl_assets.app.cli.output import Format, FormatOption, print_query
from crawl_assets.app.cli.parser.options import OpenHome
from crawl_assets.app.cli.terminal import say
from crawl_assets.errors import CrawlError, InputError
from crawl_assets.files import file_text

if TYPE_CHECKING:
    from crawl_assets.store.warehouse import Connection

SHELL_HELP = """\
End a query with ;  Ctrl-C cancels one, and Ctrl-D leaves.
.tables         list the tables
.columns TABLE  list a table's columns
.format NAME    print as table, json, jsonl or csv
.quit           leave"""
_TABLE_NAME = "if(schema_name = 'main', '', schema_name || '.') || {}"
_QUIT_WORDS = (".quit", ".exit", "quit", "exit")
_READS_RANKS = re.compile(r'(\bfrom|\bjoin|,)\s*(main\.)?"?(host_)?ranks\b', re.IGNORECASE)
_COMMAND_LINE = re.compile(
    r"^[ \t]*(\.(?:tables|columns|format)\b.*|\.?(?:quit|exit);?)[ \t\r]*$", re.MULTILINE
)


def sql(
    home: OpenHome,
    query: Annotated[
        str | None,
        typer.Argument(help="DuckDB SQL. Without it: a shell, or standard input when piped."),
    ] = None,
    format: FormatOption = "table",
) -> None:
    """Query the tables of every crawl.

    The shell has .tables, .columns TABLE, .format NAME and .quit, and sees the tables as they were
    when it started.

    Example: crawl sql "SELECT reason, count(*) FROM urls GROUP BY ALL"
    Example: crawl sql --format csv < report.sql
    """
    from crawl_assets.store.tables.snapshot import repair_snapshot
    from crawl_assets.store.tables.views import open_tables

    if query == "-" or (query is None and not sys.stdin.isatty()):
        query = _piped_query()
    is_shell = query is None or bool(_COMMAND_LINE.search(query))
    if query and _READS_RANKS.search(query):
        from crawl_assets.export.derived.on_demand import rank_for_query

        rank_for_query(home, query)
    needed = None if is_shell else query

    with open_tables(home, query=needed, described=is_shell) as db:
        repair_snapshot(home)
        for file in home.ledger.files.damaged()[:3]:
            say(f"Warning: {home.lake.url}/{file.path} is damaged, so what it holds is left out.")
        if query is None:
            _shell(db, format)
        elif is_shell:
            _script(db, query, format)
        else:
            run_query(db, query, format)


def _piped_query() -> str:
    try:
        return file_text(sys.stdin.buffer.read())
    except UnicodeError:
        raise InputError("The query on standard input is not UTF-8 text.") from None


def run_query(db: "Connection", query: str, format: Format) -> None:
    """Prints the result of each statement that has one."""
    from crawl_assets.export.queries import blaming_query, interruptible

    if any("\ud800" <= character <= "\udfff" for character in query):
        raise InputError("The query is not UTF-8 text.")
    with interruptible(db.interrupt), blaming_query():
        statements = db.extract_statements(query)
        if not statements:
            raise InputError('The query is empty. Try: crawl sql "FROM crawls"')
        for statement in statements:
            result = db.execute(statement)
            names = [column[0] for column in result.description or ()]
            if statement.type.name == "SELECT" or names not in ([], ["Count"], ["Success"]):
                print_query(result, format)


def _is_complete(text: str) -> bool:
    """A semicolon ends a query, unless it stands in a string or a comment."""
    import duckdb

    starts = [start for start, kind in duckdb.tokenize(text) if kind.name != "comment"]
    return bool(starts) and text.encode()[starts[-1] :].startswith(b";")


def _command(db: "Connection", line: str, format: Format) -> Format:
    from crawl_assets.store.warehouse import literal

    word, _, argument = line.rstrip(";").partition(" ")
    argument = argument.strip()
    if word == ".tables":
        query = f"""
            SELECT {_TABLE_NAME.format("view_name")} AS name, comment AS description
            FROM duckdb_views() WHERE NOT internal ORDER BY schema_name != 'main', 1"""
        run_query(db, query, format)
    elif word == ".columns" and argument:
        query = f"""
            SELECT column_name AS name, data_type AS type, comment AS description
            FROM duckdb_columns() WHERE {_TABLE_NAME.format("table_name")} = {literal(argument)}
            ORDER BY column_index"""
        if not db.execute(query).fetchall():
            raise InputError(f"There is no table {argument}. `.tables` lists them.")
        run_query(db, query, format)
    elif word == ".format" and argument in get_args(Format):
        return cast(Format, argument)
    else:
        say(SHELL_HELP)
    return format


def _script(db: "Connection", text: str, format: Format) -> None:
    """Queries with the shell's commands between them. Unlike the shell, it stops at an error."""
    start = 0
    for command in _COMMAND_LINE.finditer(text):
        if (before := text[start : command.start()]).strip():
            if not _is_complete(before):  # the line is a part of a query
                continue
            run_query(db, before, format)
        line, start = command[1].strip(), command.end()
        if line.rstrip(";") in _QUIT_WORDS:
            return
        format = _command(db, line, format)
    if text[start:].strip():
        run_query(db, text[start:], format)


def _shell(db: "Connection", format: Format) -> None:
    with suppress(ImportError):
        import readline  # noqa: F401  (importing it gives input() editing and history)
    say(SHELL_HELP)
    pending = ""
    while True:
        try:
            line = input("  ...> " if pending else "crawl> ")
            if not pending and line.strip().rstrip(";") in _QUIT_WORDS:
                return
            if not pending and line.strip().startswith("."):
                format = _command(db, line.strip(), format)
            elif pending or line.strip():
                pending += f"{line}\n"
                if _is_complete(pending):
                    query, pending = pending, ""
                    run_query(db, query, format)
        except EOFError:
            say("")
            return
        except (KeyboardInterrupt, UnicodeError):
            pending = ""
            say("\nCancelled.")
        except CrawlError as error:
            say(str(error))
