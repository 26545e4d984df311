"""`crawl secret`: values that a job names with `!secret NAME`. None can be read back."""

import sys
from typing import Annotated

import typer

from crawl_assets.app.cli.output import FormatOption, moment, print_rows
from crawl_assets.app.cli.parser.given import Commands
from crawl_assets.app.cli.parser.options import OpenHome, job_option, open_home
from crawl_assets.app.cli.terminal import warn
from crawl_assets.errors import InputError, refusing
from crawl_assets.files import file_text

MAX_BYTES = 64 * 2**10
_HOW = "The value goes on standard input, as in: crawl secret set NAME < file"

secret = Commands(help="Passwords and keys, for `!secret NAME` in a job.")

Name = Annotated[str, typer.Argument(help="What a job writes after !secret.")]
JobOption = Annotated[str | None, job_option("The one job that may use it. Default: any.")]


def _check_names(name: str, job: str | None) -> None:
    from crawl_assets.jobs.names import check_name
    from crawl_assets.jobs.values import SecretRef

    try:
        SecretRef(secret=name)
    except ValueError:
        # Not quoted, since NAME=VALUE is the likely mistake.
        raise InputError(
            f"A secret's name is up to 128 of A-Z, a-z, 0-9, _, . and -. {_HOW}"
        ) from None
    if job is not None:
        with refusing("--job takes a job's name: ", "."):
            check_name(job)


def _read_value(name: str) -> str:
    from getpass import getpass

    if sys.stdin is None:
        raise InputError(_HOW)
    if sys.stdin.isatty():
        try:
            raw = getpass(f"Value of {name} (not shown): ").encode(errors="surrogateescape")
        except EOFError:
            raw = b""
    else:
        raw = sys.stdin.buffer.read(MAX_BYTES + 1)
    if len(raw) > MAX_BYTES:
        raise InputError(f"A secret is at most {MAX_BYTES // 1024} KiB.")
    try:
        # `echo` and editors add the line end, and some add a byte order mark.
        value = file_text(raw).rstrip("\r\n")
    except UnicodeError:
        raise InputError("The value is not UTF-8 text.") from None
    if not value.strip():
        raise InputError(f"The value is empty. {_HOW}")
    return value


def _for_whom(job: str | None) -> str:
    return f"job {job}" if job else "every job"


@secret.command("set", context_settings={"allow_extra_args": True})
def set_secret(context: typer.Context, name: Name, job: JobOption = None) -> None:
    """Seal a value from standard input, in place of any earlier one.

    Example: crawl secret set acme --job shop < acme.key
    """
    if context.args:
        raise InputError(f"A value is never an argument, where other programs can see it. {_HOW}")
    _check_names(name, job)
    value = _read_value(name)
    with open_home() as home:
        home.vault.store(name, value, job)
        if lost := home.vault.unreadable():
            warn(
                f"{home.vault.key_file} does not open {', '.join(map(str, lost))}. "
                "Set each again, or restore the key that sealed them and set this one again."
            )
    print(f"Set {name} for {_for_whom(job)}")


@secret.command("list")
def list_secrets(home: OpenHome, format: FormatOption = "table") -> None:
    """List the names. An empty job means every job.

    Example: crawl secret list
    """
    rows = [
        (known.name, known.job or None, moment(known.set_at)) for known in home.ledger.secrets.all()
    ]
    print_rows(["name", "job", "set_at"], rows, format)


@secret.command("remove")
def remove_secret(home: OpenHome, name: Name, job: JobOption = None) -> None:
    """Delete a secret. One that was set with --job is removed with it too.

    Example: crawl secret remove acme --job shop
    """
    _check_names(name, job)
    if not home.ledger.secrets.remove(name, job):
        others = [known.job for known in home.ledger.secrets.all() if known.name == name]
        hint = f"There is one for {', '.join(map(_for_whom, others))}; see --job."
        raise InputError(
            f"There is no secret {name} for {_for_whom(job)}. "
            + (hint if others else "`crawl secret list` shows the names.")
        )
    print(f"Removed {name} for {_for_whom(job)}")
