"""The job that a command makes from bare URLs and its flags."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from crawl_assets.app.cli.parser.options import JOB_SUFFIXES, load_job, to_option
from crawl_assets.errors import InputError

if TYPE_CHECKING:
    from crawl_assets.jobs.model import Job

DelayOption = Annotated[
    str | None, typer.Option(metavar="TIME", help="The gap between requests. Default: 1s.")
]
MaxPagesOption = Annotated[
    int | None, typer.Option(metavar="N", help="The most pages to fetch. Default: 10,000.")
]
DepthOption = Annotated[
    int | None, typer.Option(metavar="N", help="The most links from a URL to a page. Default: 10.")
]
IncludeOption = Annotated[
    list[str] | None,
    typer.Option(metavar="GLOB", help="Only URLs like this, such as '/docs/*', not the folder."),
]
ExcludeOption = Annotated[
    list[str] | None, typer.Option(metavar="GLOB", help="No URLs like this, such as '*.zip'.")
]
ToOption = Annotated[
    str | None,
    to_option("A folder for Markdown files, or a file such as out.jsonl.", "PATH"),
]
MetaRobotsOption = Annotated[
    str | None,
    typer.Option(metavar="obey|follow|ignore", help="What to do about noindex and nofollow."),
]

# Each flag's place in a job.
KEYS = {
    "delay": "fetch.delay",
    "max_pages": "frontier.max_pages",
    "depth": "frontier.max_depth",
    "include": "scope.include",
    "exclude": "scope.exclude",
    "meta_robots": "fetch.meta_robots",
    "to": "exports",
}


class Flags(NamedTuple):
    delay: str | None = None
    max_pages: int | None = None
    depth: int | None = None
    include: list[str] | None = None
    exclude: list[str] | None = None
    meta_robots: str | None = None
    to: str | None = None

    @property
    def given(self) -> dict[str, Any]:
        return {name: value for name, value in self._asdict().items() if value not in (None, [])}


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def job_named_by(targets: list[str], flags: Flags) -> "Job":
    names = (target for target in targets if "://" not in target)
    if not any(name.lower().endswith(JOB_SUFFIXES) or Path(name).is_file() for name in names):
        return job_with_flags(targets, flags)
    if len(targets) > 1:
        raise InputError("Give either one job file, or one or more URLs.")
    file = Path(targets[0])
    for name in flags.given:
        raise InputError(f"{flag_of(name)} is for bare URLs. In {file}, set {KEYS[name]}.")
    return load_job(file)


def job_with_flags(urls: list[str], flags: Flags) -> "Job":
    from crawl_assets.jobs.load import job_for_urls, job_from_mapping

    job, given = job_for_urls(urls), flags.given
    if not given:
        return job
    document = job.model_dump(mode="json", exclude_unset=True, exclude={"folder"})
    if "to" in given:
        document["exports"] = [_export_to(given.pop("to")) | _narrowed(job, flags)]
    for name, value in given.items():
        section, key = KEYS[name].split(".")
        document.setdefault(section, {})[key] = value
    if flags.include:
        document["scope"]["seed_folders"] = False
    try:
        return job_from_mapping(document)
    except InputError as error:
        lines = (_with_flag(line) for line in str(error).splitlines())
        raise InputError("\n".join(lines)) from None


def _with_flag(problem: str) -> str:
    key, _, cause = problem.partition(": ")
    return next((f"{flag_of(n)}: {cause}" for n in KEYS if key.startswith(KEYS[n])), problem)


def _narrowed(job: "Job", flags: Flags) -> dict[str, str]:
    """The host's dataset also holds what was crawled from other folders, or with other flags."""
    from crawl_assets.frontier.rules import matches_any

    # With the pages that they redirect to.
    seeds = "FROM urls seed WHERE depth = 0 AND kind = 'page' AND outcome != 'skipped'"
    tests = [f"NOT {matches_any(flags.exclude)}"] if flags.exclude else []
    if flags.include:
        tests.append(matches_any(flags.include))
    elif job.scope.seed_folders:
        folder = "regexp_extract(seed.url, '^[^?]*/')"
        tests.append(f"EXISTS (SELECT 1 {seeds} AND starts_with(documents.url, {folder}))")
    return {"where": f"{' AND '.join(tests)} OR url IN (SELECT url {seeds})"} if tests else {}


def _export_to(path: str) -> dict[str, str]:
    export = {"table": "documents", "to": path}
    is_folder = path.endswith(("/", os.sep)) or Path(path).is_dir() or not Path(path).suffix
    return export | {"format": "markdown"} if is_folder else export
