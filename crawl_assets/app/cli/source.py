"""`crawl source`: lists of URLs in SavewebHQ's format."""

from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer.core import TyperCommand

from crawl_assets.app.cli.parser.given import Commands
from crawl_assets.app.cli.parser.options import open_home
from crawl_assets.app.cli.terminal import say
from crawl_assets.errors import InputError

if TYPE_CHECKING:
    from crawl_assets.frontier.seeds.packed.writing import Written

source = Commands(help="Make jobs-jsonl-zstd-v1 files, for start_file.")

JobType = Literal["seed", "asset"]


class _ManyInputs(TyperCommand):
    """Lets one --input take all the files that a shell's pattern gives."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spelt: list[str] = []
        for word in args:
            if spelt[-2:-1] == ["--input"] and (word == "-" or not word.startswith("-")):
                spelt.append("--input")
            spelt.append(word)
        return super().parse_args(ctx, spelt)


def _report(written: "Written") -> None:
    for path in written.files:
        print(path)
    say(f"Jobs written: {written.jobs:,}. Repeats dropped: {written.repeats:,}.")


@source.command()
def pack(
    input: Annotated[
        str,
        typer.Option(
            metavar="FILE", help="A URL or a JSON object on each line. - is standard input."
        ),
    ],
    output: Annotated[Path, typer.Option("--output", "--to", "-o", help="The new file.")],
    type: Annotated[JobType, typer.Option(help="For lines that name none.")] = "seed",
) -> None:
    """Make a source from a list of URLs.

    A source is JSON Lines under zstd, in SavewebHQ's jobs-jsonl-zstd-v1 format. It follows their
    source code, and has not been tried on their server. A line has `url`, and may have `id`, `type`
    (seed or asset), `via`, `hops` and `attr`. The default id is `j1_` and the hex SHA-256 of the
    type, a zero byte and the URL. A crawl uses only the URL.

    Example: crawl source pack --input jobs.txt --output news.jobs.jsonl.zst
    """
    from crawl_assets.frontier.seeds.packed.inputs import listed_jobs
    from crawl_assets.frontier.seeds.packed.writing import write_one

    _report(write_one(listed_jobs(input, type), output))


@source.command(cls=_ManyInputs)
def merge(
    output_prefix: Annotated[
        str, typer.Option(metavar="P", help="P gives P-000001.jobs.jsonl.zst and so on.")
    ],
    input: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE...", help="Sources, in order: files, s3:// or gs://."),
    ] = None,
    receiver: Annotated[
        str | None, typer.Option(help="Also all that this receiver holds, after them.")
    ] = None,
    jobs_per_file: Annotated[int, typer.Option(min=1, help="The most in one file.")] = 100_000,
) -> None:
    """Join sources and split them anew. Order is kept, and the first of each id wins.

    One id with two different URLs, types or attrs is a conflict, and nothing is written. It needs
    temporary room about equal to its output.

    Example: crawl source merge --input found/*.zst --output-prefix stage2 --jobs-per-file 50000
    Example: crawl source merge --receiver outlinks --output-prefix stage2
    """
    from crawl_assets.frontier.seeds.packed.inputs import packed_jobs
    from crawl_assets.frontier.seeds.packed.writing import write_numbered

    if not input and receiver is None:
        raise InputError("Name the sources with --input FILE…, or --receiver NAME.")
    with ExitStack() as stack:
        jobs = packed_jobs(input or [])
        if receiver is not None:
            from crawl_assets.app.api.workers.receivers import received_jobs

            home = stack.enter_context(open_home(create=False))
            jobs = chain(jobs, received_jobs(home, receiver))
        _report(write_numbered(jobs, output_prefix, jobs_per_file))
