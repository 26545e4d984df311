"""The commands about the job document, which change nothing."""

import typer

from crawl_assets.app.cli.output import write_lines
from crawl_assets.app.cli.parser.options import JobFile, load_job
from crawl_assets.app.cli.terminal import say
from crawl_assets.errors import InputError
from crawl_assets.jobs.text import counted


def validate(job_file: JobFile) -> None:
    """Check a job and its seed file, and report every error with its line.

    Example: crawl validate news.yaml
    """
    from crawl_assets.frontier.seeds.reader import read_seeds, seed_file

    job = load_job(job_file)
    seeds = len(job.start)
    if job.start_file:
        path = seed_file(job)
        seeds += sum(1 for _ in read_seeds(path, say))
        if not seeds:
            raise InputError(f"{path}: holds no URL, and the job has none under start")
    typer.echo(f"{job_file}: job {job.name} is valid, with {counted(seeds, 'seed')}")


def show(job_file: JobFile) -> None:
    """Print a job as YAML, with its defaults written out.

    Example: crawl show news.yaml
    """
    from crawl_assets.jobs.show import show_job

    typer.echo(show_job(load_job(job_file)), nl=False)


def schema() -> None:
    """Print the JSON Schema of a job file, with which an editor completes and checks it.

    For the YAML language server, start the job with `# yaml-language-server:
    $schema=job.schema.json`, and add `!secret scalar` to the setting `yaml.customTags`.

    Example: crawl schema > job.schema.json
    """
    from crawl_assets.jobs.schema import schema_text

    write_lines([schema_text()])
