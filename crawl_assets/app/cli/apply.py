"""`crawl apply`: choosing the version of a job that schedules, the API and its crawls run."""

from crawl_assets.app.cli.output import moment
from crawl_assets.app.cli.parser.options import JobFile, load_job, open_home
from crawl_assets.app.cli.plan import print_plan
from crawl_assets.app.cli.terminal import warn
from crawl_assets.jobs.text import counted


def apply(job_file: JobFile) -> None:
    """Register a job for schedules and the API, and carry its changes into unfinished crawls.

    It starts no crawl. While one is unfinished, a costly change needs the job's `on_change`.

    Example: crawl apply news.yaml
    """
    from crawl_assets.cron import next_time
    from crawl_assets.defs.history import show_staleness
    from crawl_assets.engine.apply.register import apply_job

    job = load_job(job_file)
    with open_home() as home:
        made, version = apply_job(home, job, warn)
        is_same = made.is_registered and made.base == version
        if made.base:
            print_plan(made, job_file.name)
        print(f"{job.name} is {'unchanged' if is_same else 'applied'} (version {version}).")
        if stale := show_staleness(home, job.name):
            print(f"Dagster shows {counted(stale, 'partition')} of extracted_records as stale.")
        now = home.ledger.now()
    if job.schedule:
        due = moment(next_time(job.schedule.cron, job.schedule.timezone, now))
        print(f"While `crawl up` runs, its next crawl starts at {due:%Y-%m-%d %H:%M} UTC.")
