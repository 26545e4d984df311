"""`crawl source`: lists of URLs in SavewebHQ's format."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from crawl_assets.cli.terminal import say

if TYPE_CHECKING:
    from crawl_assets.sources.writing import Written

source = typer.Typer(name="source", help="Make jobs-jsonl-zstd-v1 files, for start_file.")


class JobType(StrEnum):
    seed = "seed"
    asset = "asset"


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
        str, typer.Option(help="A URL or a JSON object on each line. - is standard input.")
    ],
    output: Annotated[Path, typer.Option(help="The new file.")],
    type: Annotated[JobType, typer.Option(help="For lines that name none.")] = JobType.seed,
) -> None:
    """Make a source from a list of URLs.

    Example: crawl source pack --input jobs.txt --output news.jobs.jsonl.zst
    """
    from crawl_assets.jobs.source_inputs import listed_jobs
    from crawl_assets.sources.writing import write_one

    _report(write_one(listed_jobs(input, type.value), output))


@source.command(cls=_ManyInputs)
def merge(
    input: Annotated[list[str], typer.Option(help="Sources, in order: files, s3:// or gs://.")],
    output_prefix: Annotated[str, typer.Option(help="P gives P-000001.jobs.jsonl.zst and so on.")],
    jobs_per_file: Annotated[int, typer.Option(min=1, help="The most in one file.")] = 100_000,
) -> None:
    """Join sources and split them anew. Order is kept, and the first of each id wins.

    Example: crawl source merge --input found/*.zst --output-prefix stage2 --jobs-per-file 50000
    """
    from crawl_assets.jobs.source_inputs import packed_jobs
    from crawl_assets.sources.writing import write_numbered

    _report(write_numbered(packed_jobs(input), output_prefix, jobs_per_file))
