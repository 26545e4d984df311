"""The ways to get a job: from a file, a dict or bare URLs."""

import json
import os
import re
import stat
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pydantic import ValidationError

from crawl_assets.errors import InputError
from crawl_assets.files import file_text, read_file
from crawl_assets.jobs.checks import KeyPath, dig, keys_at
from crawl_assets.jobs.model import Job
from crawl_assets.jobs.names import MAX_NAME_LENGTH, RESERVED_NAMES
from crawl_assets.jobs.records import item_problems
from crawl_assets.jobs.shape import Shaper
from crawl_assets.jobs.tree import Problem, UnreadableError, parse_tree
from crawl_assets.web.urls import is_bucket, seed_url

MAX_FILE_BYTES = 2 * 2**20
MAX_PROBLEMS_SHOWN = 100


def load_job(path: Path) -> Job:
    """Read a job file. An InputError lists all that is wrong, as `file:line: key: cause`."""
    advice = "; a long list of URLs belongs in start_file"
    # A stray byte does no harm in a comment. In a value it is reported with its line.
    text = file_text(read_file(path, "job file", MAX_FILE_BYTES, advice), "replace")
    return _parse_job(text, path, path.absolute().parent.resolve())


def job_from_mapping(document: Mapping[str, Any]) -> Job:
    """Checked as a file is. Its paths start from the present folder."""

    def plain(value: object) -> object:
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if isinstance(value, Mapping):
            return dict(value)
        raise TypeError(f"it holds a {type(value).__name__}")

    try:
        text = json.dumps(document, indent=1, ensure_ascii=False, default=plain)
        _refuse_variables(document, "")
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"A job is made of texts, numbers, lists and dicts: {error}.") from None
    text = re.sub(r'(?m)(": |^ +)"(!secret [\w.-]+)"(,?)$', r"\1\2 \3", text)
    return _parse_job(text, None, Path.cwd())


def _refuse_variables(value: object, key: str) -> None:
    """Dagster's EnvVar passes for its own name. Its value would be stored with the job."""
    if name := getattr(value, "env_var_name", None):
        raise InputError(
            f'{key}: a job cannot hold EnvVar({name!r}). Write "!secret NAME" there, and give '
            f"CrawlResource(secrets={{'NAME': EnvVar({name!r})}}), or read it from os.environ."
        )
    if isinstance(value, Mapping | list | tuple):
        for part, inner in value.items() if isinstance(value, Mapping) else enumerate(value):
            _refuse_variables(part, key)
            _refuse_variables(inner, f"{key}.{part}".lstrip("."))


def _parse_job(text: str, path: Path | None, folder: Path) -> Job:
    try:
        root, problems = parse_tree(text)
    except UnreadableError as error:
        raise _refusal(path, [error.problem]) from None
    if not isinstance(root.value, dict):
        found = "is empty" if root.is_null else "is not a job"
        cause = f"{found}; a job is YAML with keys such as `name: news` and `start: [URL]`"
        raise _refusal(path, [Problem(root.line, "", cause)])

    shaper = Shaper()
    data = shaper.shape(root, [Job]) or {}
    job = None
    try:
        job = Job.model_validate(data | {"folder": str(folder)}, context={"folder": str(folder)})
    except ValidationError as error:
        shaper.explain(error)
    for place, cause in (*_item_problems(job, data, folder), *_file_problems(data, folder)):
        if not shaper.is_reported(place):
            shaper.report(place, cause)
    if job is None or problems or shaper.problems:
        raise _refusal(path, problems + shaper.problems)
    return job


def _refusal(path: Path | None, problems: list[Problem]) -> InputError:
    lines = [
        ": ".join(filter(None, (f"{path}:{line}" if path else "", key, cause)))
        for line, key, cause in sorted(set(problems))
    ]
    if len(lines) > MAX_PROBLEMS_SHOWN:
        lines[MAX_PROBLEMS_SHOWN:] = [f"and {len(lines) - MAX_PROBLEMS_SHOWN:,} more"]
    return InputError("\n".join(lines))


def _file_problems(data: dict[str, Any], folder: Path) -> Iterator[tuple[KeyPath, str]]:
    """Taken from the raw data, so that a missing file is reported along with other errors."""
    of_fetch = [("ca_file",), ("client_cert", "file"), ("client_cert", "key_file")]
    places: list[KeyPath] = [("start_file",), *(("fetch", *keys) for keys in of_fetch)]
    for host in keys_at(data, "sites"):
        places += [("sites", host, "fetch", *keys) for keys in of_fetch]
        places.append(("sites", host, "login", "cookies"))
    for place in places:
        name = dig(data, *place)
        if not isinstance(name, str) or (place == ("start_file",) and is_bucket(name)):
            continue
        try:
            file = folder / Path(name).expanduser()
            if stat.S_ISDIR(file.stat().st_mode):
                yield place, f"{file} is a folder, not a file"
        except FileNotFoundError:
            yield place, f"{file} does not exist; paths start from the job file's folder"
        except (OSError, RuntimeError, ValueError) as error:
            yield place, f"cannot be read: {getattr(error, 'strerror', error)}"


def _item_problems(
    job: Job | None, data: dict[str, Any], folder: Path
) -> Sequence[tuple[KeyPath, str]]:
    """Errors between items, sites and follow rules, if those parts are each valid."""
    parts = {key: data[key] for key in ("items", "sites", "follow") if key in data}
    try:
        context = {"folder": str(folder)}
        return item_problems(job or Job.model_validate({"name": "job", **parts}, context=context))
    except ValidationError:
        return []


def job_for_urls(urls: list[str]) -> Job:
    """The job for bare URLs: everything in and below each URL's folder, kept as documents."""
    seeds, problems = [], []
    for url in urls:
        try:
            seeds.append(seed_url(url))
        except ValueError as error:
            problems.append(str(error))
    if problems or not seeds:
        raise InputError("\n".join(problems) or "Give a job file or at least one URL.")
    document = {
        "name": _name_for(urlsplit(seeds[0]).hostname or ""),
        "start": list(dict.fromkeys(seeds)),
        # Whole sites need no folder, and so may also redirect to another domain.
        "scope": {"seed_folders": any(urlsplit(seed).path.strip("/") for seed in seeds)},
        "documents": True,
        "folder": str(Path.cwd()),
    }
    try:
        return Job.model_validate(document)
    except ValidationError as error:
        causes = (found["msg"].removeprefix("Value error, ") for found in error.errors())
        raise InputError("\n".join(dict.fromkeys(causes))) from None


def is_for_urls(job: Job) -> bool:
    """Such a job is named for its host, so every crawl of bare URLs there shares it."""
    is_bare = job.start and not (job.items or job.start_file)
    return bool(is_bare) and job.name == _name_for(urlsplit(job.start_urls[0]).hostname or "")


def _name_for(host: str) -> str:
    name = re.sub(r"[^a-z0-9]+", "_", host.removeprefix("www.")).strip("_")
    if not name[:1].isalpha() or name in RESERVED_NAMES:
        name = f"site_{name}"
    return name[:MAX_NAME_LENGTH].rstrip("_")
