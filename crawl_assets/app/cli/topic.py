"""`crawl topic`: labelling archived pages, and training the versions that jobs name."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from crawl_assets.app.cli.output import (
    Format,
    FormatOption,
    ShapeOption,
    moment,
    print_object,
    print_rows,
)
from crawl_assets.app.cli.parser.given import Commands
from crawl_assets.app.cli.parser.options import OpenHome, crawl_option, job_option
from crawl_assets.app.cli.terminal import say
from crawl_assets.errors import InputError, refusing

if TYPE_CHECKING:
    from crawl_assets.extract.topics.labels import PageText
    from crawl_assets.store.ledger.topics import Label, Version

topic = Commands(help="Subjects that filter a job's records and steer its crawl.")

DOUBTS_SHOWN = 10
_VERSION_COLUMNS = (
    "topic",
    "version",
    "yes",
    "no",
    "by_person",
    "precision",
    "recall",
    "trained_at",
)
Name = Annotated[str, typer.Argument(metavar="TOPIC", help="The topic's name, with no version.")]


def _print_labels(labels: "Iterable[Label]", format: Format) -> None:
    order = ("yes", "skip", "no")
    ranked = sorted(labels, key=lambda one: (order.index(one.label), -(one.match or 0), one.url))
    rows = [(one.label, one.url, one.title, one.match, one.source) for one in ranked]
    print_rows(["label", "url", "title", "match", "source"], rows, format)


def _version_row(one: "Version") -> tuple[Any, ...]:
    scores = (None if x is None else round(x, 3) for x in (one.precision, one.recall))
    return one.topic, str(one), one.yes, one.no, one.by_person, *scores, moment(one.trained_at)


def _checked_name(name: str) -> str:
    from crawl_assets.jobs.topics import check_topic_name

    with refusing():
        return check_topic_name(name)


@topic.command()
def propose(
    home: OpenHome,
    name: Name,
    terms: Annotated[list[str], typer.Argument(help="Words, or phrases in quotes, that mark it.")],
    job: Annotated[str | None, job_option("Read only this job's pages.")] = None,
    crawl: Annotated[str | None, crawl_option("Read only this crawl's pages.")] = None,
    limit: Annotated[int, typer.Option(min=6, max=10_000, help="Most labels to propose.")] = 300,
    pages: Annotated[int, typer.Option(min=1, max=10**6, help="Most pages to read.")] = 5_000,
    format: FormatOption = "table",
) -> None:
    """Propose labels for archived pages, in place of earlier proposals. It makes no request.

    The best matches are labelled yes, doubtful ones skip, and a sample of the rest no. Look at the
    doubtful ones first.

    Example: crawl topic propose climate emissions "sea level" --format csv > labels.csv
    """
    from crawl_assets.extract.topics import labels as labelling
    from crawl_assets.extract.topics.texts import archived_texts, crawls_to_read

    name, wanted, read = _checked_name(name), labelling.Terms(terms), 0

    def announced(texts: "Iterable[PageText]") -> "Iterator[PageText]":
        nonlocal read
        for read, text in enumerate(texts, 1):
            if read % 1000 == 0:
                say(f"Read {read:,} pages")
            yield text
        if not read:
            raise InputError("There are no archived pages to label. Fetch some with `crawl run`.")

    texts = announced(archived_texts(home, crawls_to_read(home, job, crawl), pages))
    labels = labelling.propose(home.ledger, name, wanted, texts, limit)
    _print_labels(labels, format)
    counter = Counter(one.label for one in labels)
    say(
        f"Proposed {counter['yes']:,} yes, {counter['no']:,} no and {counter['skip']:,} skip from "
        f"{read:,} pages. Correct them with `crawl topic label`, then `crawl topic train {name}`."
    )


def _given_answers(words: list[str], file: Path | None) -> dict[str, str]:
    from crawl_assets.extract.topics.label_file import answer_of, page_url, read_labels

    if file and not words:
        return read_labels(file)
    if file or len(words) < 2:
        raise InputError("Give either yes, no or skip and then URLs, or --file LABELS.csv.")
    with refusing():
        answer = answer_of(words[0])
        return dict.fromkeys(map(page_url, words[1:]), answer)


@topic.command()
def label(
    home: OpenHome,
    name: Name,
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="LABEL URL", help="yes, no or skip, then archived pages."),
    ] = None,
    file: Annotated[
        Path | None, typer.Option(help="CSV, TSV or xlsx, with the columns url and label.")
    ] = None,
) -> None:
    """Correct or add labels. No later proposal replaces them.

    Every row of a file counts as your answer, so delete those that you did not check.

    Example: crawl topic label climate no https://example.com/business-climate
    """
    from crawl_assets.extract.topics.labels import correct
    from crawl_assets.extract.topics.texts import archived_texts, crawls_to_read

    name, answers = _checked_name(name), _given_answers(words or [], file)

    def archived(urls: Collection[str]) -> "Iterable[PageText]":
        return archived_texts(home, crawls_to_read(home), len(urls), urls)

    is_new = name not in home.ledger.topics.label_counts()
    changed, added = correct(home.ledger, name, answers, archived)
    confirmed = len(answers) - changed - added
    print(
        f"{name}{' (a new topic)' * is_new}: "
        f"{changed:,} changed, {added:,} added and {confirmed:,} confirmed."
    )


@topic.command()
def train(home: OpenHome, name: Name, format: ShapeOption = "table") -> None:
    """Train the next version from the labels, and report its held-out precision and recall.

    The model is logistic regression over a page's words, so label pages in each language that you
    crawl. It needs three pages for each answer. The figures measure agreement with the labels, and
    are too high for proposals that nobody corrected.

    Example: crawl topic train climate
    """
    from crawl_assets.extract.topics.labels import require_topic
    from crawl_assets.extract.topics.train import FOLDS, train_topic

    require_topic(home.ledger, _checked_name(name))
    version, doubts = train_topic(home.ledger, name)
    names = ["label", "score", "url", "title"]
    rows = [(one.label, round(score, 2), one.url, one.title) for one, score in doubts]
    if format == "json":
        about = dict(zip(_VERSION_COLUMNS, _version_row(version), strict=True))
        print_object(about | {"doubts": [dict(zip(names, row, strict=True)) for row in rows]})
        return
    precision = "undefined" if version.precision is None else f"{version.precision:.2f}"
    print(
        f"Trained {version} on {version.yes:,} yes and {version.no:,} no, "
        f"of which a person gave {version.by_person:,}.\n"
        f"Held out, in {FOLDS} folds: precision {precision}, recall {version.recall:.2f}."
    )
    if doubts:
        print(f"\nHeld-out scores contradict {len(doubts):,} label(s). Check these first:")
        print_rows(names, rows[:DOUBTS_SHOWN])


@topic.command("list")
def list_topics(
    home: OpenHome,
    name: Annotated[str | None, typer.Argument(metavar="TOPIC", help="Only this one.")] = None,
    labels: Annotated[bool, typer.Option("--labels", help="List its labels instead.")] = False,
    format: FormatOption = "table",
) -> None:
    """List each trained version, and the topics that have only labels so far.

    Example: crawl topic list climate --labels --format csv > labels.csv
    """
    from crawl_assets.extract.topics.labels import require_topic

    if labels and not name:
        raise InputError("--labels needs a topic's name.")
    topics = home.ledger.topics
    if name:
        require_topic(home.ledger, _checked_name(name))
    if name and labels:
        return _print_labels(topics.labels(name), format)
    versions = topics.versions(name)
    untrained = topics.label_counts().keys() - {one.topic for one in versions}
    rows = [_version_row(one) for one in versions]
    for other in sorted(untrained & {name} if name else untrained):
        own = [one for one in topics.labels(other) if one.label != "skip"]
        yes = sum(one.label == "yes" for one in own)
        by_person = sum(one.source == "person" for one in own)
        rows.append((other, None, yes, len(own) - yes, by_person, None, None, None))
    return print_rows(_VERSION_COLUMNS, rows, format)
