"""`crawl apply`: choosing the version of a job that schedules and the API run."""

from crawl_assets.cli.documents import JobFile


def apply(job_file: JobFile) -> None:
    """Register a job for schedules and the API, without running it.

    Example: crawl apply news.yaml
    """
    from datetime import UTC, datetime

    from crawl_assets.jobs.load import load_job
    from crawl_assets.jobs.registry import record_job
    from resources.home import open_home
    from sensors.times import next_time

    job = load_job(job_file)
    with open_home() as home, home.ledger.write():
        ledger = home.ledger
        before = ledger.jobs.applied().get(job.name)
        version = record_job(ledger, job)
        ledger.jobs.apply(job.name, version)
        now = ledger.now()
    print(f"{job.name} is {'unchanged' if before == version else 'applied'} (version {version}).")
    if job.schedule:
        due = datetime.fromtimestamp(next_time(job.schedule.cron, job.schedule.timezone, now), UTC)
        print(f"While `crawl up` runs, its next crawl starts at {due:%Y-%m-%d %H:%M} UTC.")
