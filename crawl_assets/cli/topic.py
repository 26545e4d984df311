"""`crawl topic`: labelling archived pages, and training the versions that jobs name."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from crawl_assets.cli.output import Format, FormatOption, print_rows
from crawl_assets.cli.terminal import say
from resources.errors import InputError

if TYPE_CHECKING:
    from crawl_assets.topics.labels import PageText
    from resources.ledger.topics import Label

topic = typer.Typer(name="topic", help="Subjects that filter a job's records and steer its crawl.")

DOUBTS_SHOWN = 10
Name = Annotated[str, typer.Argument(metavar="TOPIC", help="The topic's name, with no version.")]


def _print_labels(labels: "Iterable[Label]", format: Format) -> None:
    order = ("yes", "skip", "no")
    ranked = sorted(labels, key=lambda one: (order.index(one.label), -(one.match or 0), one.url))
    rows = [(one.label, one.url, one.title, one.match, one.source) for one in ranked]
    print_rows(["label", "url", "title", "match", "source"], rows, format)


def _checked_name(name: str) -> str:
    from crawl_assets.jobs.topics import check_topic_name

    try:
        return check_topic_name(name)
    except ValueError as error:
        raise InputError(str(error)) from None


@topic.command()
def propose(
    name: Name,
    terms: Annotated[list[str], typer.Argument(help="Words, or phrases in quotes, that mark it.")],
    job: Annotated[str | None, typer.Option(help="Read only this job's pages.")] = None,
    crawl: Annotated[str | None, typer.Option(help="Read only this crawl's pages.")] = None,
    count: Annotated[int, typer.Option(min=6, max=10_000, help="Most labels to propose.")] = 300,
    pages: Annotated[int, typer.Option(min=1, max=10**6, help="Most pages to read.")] = 5_000,
    format: FormatOption = Format.table,
) -> None:
    """Propose labels for archived pages, in place of earlier proposals. It makes no request.

    Example: crawl topic propose climate emissions "sea level" --format csv > labels.csv
    """
    from crawl_assets.extract.training.texts import archived_texts, crawls_to_read
    from crawl_assets.topics import labels as labelling
    from resources.home import open_home

    name, wanted, read = _checked_name(name), labelling.Terms(terms), 0

    def counted(texts: "Iterable[PageText]") -> "Iterator[PageText]":
        nonlocal read
        for read, text in enumerate(texts, 1):
            if read % 1000 == 0:
                say(f"Read {read:,} pages")
            yield text
        if not read:
            raise InputError("There are no archived pages to label. Fetch some with `crawl run`.")

    with open_home(create=False) as home:
        texts = counted(archived_texts(home, crawls_to_read(home, job, crawl), pages))
        labels = labelling.propose(home.ledger, name, wanted, texts, count)
    _print_labels(labels, format)
    tally = Counter(one.label for one in labels)
    say(
        f"Proposed {tally['yes']:,} yes, {tally['no']:,} no and {tally['skip']:,} skip from "
        f"{read:,} pages. Correct them with `crawl topic label`, then `crawl topic train {name}`."
    )


def _given_answers(words: list[str], file: Path | None) -> dict[str, str]:
    from crawl_assets.topics.label_file import answer_of, page_url, read_labels

    if file and not words:
        return read_labels(file)
    if file or len(words) < 2:
        raise InputError("Give either yes, no or skip and then URLs, or --file LABELS.csv.")
    try:
        answer = answer_of(words[0])
        return dict.fromkeys(map(page_url, words[1:]), answer)
    except ValueError as error:
        raise InputError(str(error)) from None


@topic.command()
def label(
    name: Name,
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="[LABEL URL...]", help="yes, no or skip, then archived pages."),
    ] = None,
    file: Annotated[
        Path | None, typer.Option(help="CSV, TSV or xlsx, with the columns url and label.")
    ] = None,
) -> None:
    """Correct or add labels. No later proposal replaces them.

    Example: crawl topic label climate no https://example.com/business-climate
    """
    from crawl_assets.extract.training.texts import archived_texts, crawls_to_read
    from crawl_assets.topics.labels import correct
    from resources.home import open_home

    name, answers = _checked_name(name), _given_answers(words or [], file)
    with open_home(create=False) as home:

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
def train(name: Name) -> None:
    """Train the next version from the labels, and report its held-out precision and recall.

    Example: crawl topic train climate
    """
    from crawl_assets.topics.labels import require_topic
    from crawl_assets.topics.train import FOLDS, train_topic
    from resources.home import open_home

    with open_home(create=False) as home:
        require_topic(home.ledger, _checked_name(name))
        version, doubts = train_topic(home.ledger, name)
    precision = "undefined" if version.precision is None else f"{version.precision:.2f}"
    print(
        f"Trained {version} on {version.yes:,} yes and {version.no:,} no, "
        f"of which a person gave {version.by_person:,}.\n"
        f"Held out, in {FOLDS} folds: precision {precision}, recall {version.recall:.2f}."
    )
    if doubts:
        print(f"\nHeld-out scores contradict {len(doubts):,} label(s). Check these first:")
        rows = [(one.label, round(score, 2), one.url, one.title) for one, score in doubts]
        print_rows(["label", "score", "url", "title"], rows[:DOUBTS_SHOWN])


@topic.command("list")
def list_topics(
    name: Annotated[str | None, typer.Argument(metavar="[TOPIC]", help="Only this one.")] = None,
    labels: Annotated[bool, typer.Option("--labels", help="List its labels instead.")] = False,
    format: FormatOption = Format.table,
) -> None:
    """Show each trained version, and the topics that have only labels so far.

    Example: crawl topic list climate --labels --format csv > labels.csv
    """
    from crawl_assets.topics.labels import require_topic
    from resources.home import open_home

    if labels and not name:
        raise InputError("--labels needs a topic's name.")
    with open_home(create=False) as home:
        topics = home.ledger.topics
        if name:
            require_topic(home.ledger, _checked_name(name))
        if name and labels:
            return _print_labels(topics.labels(name), format)
        versions = topics.versions(name)
        untrained = topics.label_counts().keys() - {one.topic for one in versions}
        rows: list[tuple[Any, ...]] = [
            (
                *(one.topic, str(one), one.yes, one.no, one.by_person),
                *(None if x is None else round(x, 3) for x in (one.precision, one.recall)),
                datetime.fromtimestamp(int(one.trained_at), UTC),
            )
            for one in versions
        ]
        for other in sorted(untrained & {name} if name else untrained):
            own = [one for one in topics.labels(other) if one.label != "skip"]
            yes, by_person = (
                sum(o.label == "yes" for o in own),
                sum(o.source == "person" for o in own),
            )
            rows.append((other, None, yes, len(own) - yes, by_person, None, None, None))
    names = ["topic", "version", "yes", "no", "by_person", "precision", "recall", "trained_at"]
    return print_rows(names, rows, format)
