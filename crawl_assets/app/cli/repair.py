"""`crawl repair`: selectors for the fields that a redesign has broken."""

from itertools import islice
from typing import TYPE_CHECKING, Annotated

import typer

from crawl_assets.app.cli.backfill import extract
from crawl_assets.app.cli.live.reporting import Report, reported_as
from crawl_assets.app.cli.parser.options import JobFile, OpenHome, load_job
from crawl_assets.app.cli.terminal import printable
from crawl_assets.app.cli.train import print_results
from crawl_assets.errors import CrawlError

if TYPE_CHECKING:
    from crawl_assets.extract.training.repair import Repair
    from crawl_assets.jobs.model import Job

MAX_PAGES, MAX_ROWS, MAX_FAILURES = 30, 20_000, 20


def repair(
    report: Annotated[Report, reported_as("extract")],
    home: OpenHome,
    job_file: JobFile,
    accept: Annotated[
        bool,
        typer.Option(
            "--accept", help="Write the selectors, and correct the crawl from its archive."
        ),
    ] = False,
) -> None:
    """Find the last good values in the pages that drifted, and offer selectors. No request is made.

    A selector must give the last good value in 70% of the records, so none is found if most values
    changed on the same night. Pages that a broken `follow` rule did not reach need a new crawl.

    Example: crawl repair shop.yaml --accept
    """
    from crawl_assets.engine.accept import done_crawls
    from crawl_assets.extract.training.rewrite import write_edits

    job = load_job(job_file)
    newest = done_crawls(home, job.name)[0]
    newest.require_tables()
    crawl = newest.crawl
    repairs = _repairs(home, job, crawl)
    if not repairs:
        print(f"No drift in {crawl}.")
        return
    edits = [edit for one in repairs for edit in one.edits]
    print(
        f"From {crawl}. `learned` and `held out` count the records that get their last good value."
    )
    for note in (note for one in repairs for note in one.notes):
        print(printable(note))
    print_results([result for one in repairs for result in one.results], edits)
    if not edits:
        raise CrawlError(
            f"No selector was found. If you have edited the job, run `crawl extract {job_file}`. "
            "Else give `crawl train` an example."
        )
    if not accept:
        print(f"To take these: crawl repair {job_file} --accept")
        return
    write_edits(job_file, job, edits)
    print(f"Wrote them to {job_file}.")
    extract(report, home, job_file, crawl)


def _repairs(home: OpenHome, job: "Job", crawl: str) -> list["Repair"]:
    from crawl_assets.extract.training.pages import Archive
    from crawl_assets.extract.training.repair import Repair, repair_item
    from crawl_assets.store.tables.views import open_tables
    from crawl_assets.store.warehouse import identifier

    repairs = []
    with open_tables(home) as db:
        failures = db.execute(
            """SELECT item, host FROM fill_rates WHERE crawl = ? AND drift NOT NULL
            GROUP BY ALL ORDER BY max(total) DESC, item, host LIMIT ?""",
            [crawl, MAX_FAILURES],
        ).fetchall()
        for item, host in (pair for pair in failures if pair[0] in job.items):
            archive = Archive(home, db, job, crawl)
            query = f"""
                FROM {identifier(job.schema_name)}.{identifier(f"{item}_current")}
                WHERE crawl != $1 AND url IN (SELECT url FROM urls WHERE crawl = $1 AND host = $2)
                ORDER BY md5(url), length(_key), _key LIMIT {MAX_ROWS}"""
            good = db.sql(query, params=[crawl, host]).to_arrow_table().to_pylist()
            pages = list(islice(archive.pages(item, host, {row["url"] for row in good}), MAX_PAGES))
            urls = {page.url for page in pages}
            if good := [row for row in good if row["url"] in urls]:
                is_only = archive.hosts([]) == [host]
                repairs.append(repair_item(job, item, host, pages, good, is_only_host=is_only))
            else:
                cause = "none of its pages has an earlier record to learn from"
                repairs.append(Repair(notes=[f"Not {item} on {host}: {cause}."]))
    return repairs
