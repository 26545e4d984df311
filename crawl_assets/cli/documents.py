"""The commands that read a job file and change nothing."""

from pathlib import Path
from typing import Annotated

import typer

JobFile = Annotated[Path, typer.Argument(metavar="JOB.yaml", help="The job file.")]


def validate(job_file: JobFile) -> None:
    """Check a job and its seed file, and report every error with its line."""
    from crawl_assets.jobs.load import load_job
    from crawl_assets.jobs.seeds import read_seeds, seed_file
    from resources.errors import InputError

    job = load_job(job_file)
    seeds = len(job.start)
    if job.start_file:
        path = seed_file(job)
        seeds += sum(1 for _ in read_seeds(path, lambda line: typer.echo(line, err=True)))
        if not seeds:
            raise InputError(f"{path}: holds no URL, and the job has none under start")
    typer.echo(f"{job_file}: job {job.name} is valid, with {seeds:,} seed{'s' * (seeds != 1)}")


def show(job_file: JobFile) -> None:
    """Print a job as YAML, with its defaults written out."""
    from crawl_assets.jobs.load import load_job, show_job

    typer.echo(show_job(load_job(job_file)), nl=False)
