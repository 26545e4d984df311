"""Applying a job's topics to a page that has been read: its scores, records and links."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from crawl_assets.extract.content import main_content
from crawl_assets.extract.formats import is_html
from crawl_assets.extract.items.records import Record
from crawl_assets.extract.page import Page
from crawl_assets.extract.reading import Reading
from crawl_assets.extract.topics.model import ON_TOPIC, PAGE_SHARE, Model
from crawl_assets.extract.topics.words import page_words
from crawl_assets.jobs.model import Job
from crawl_assets.jobs.records import item_variants
from crawl_assets.web.urls import host_of


def title_and_text(page: Page) -> tuple[str, str]:
    """Of its main content, since menus name every subject of a site."""
    content = main_content(page)
    return content.title or "", content.document_text


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)


class TopicJudge:
    def __init__(self, job: Job, models: Mapping[str, str]) -> None:
        self._models = {version: Model.from_json(text) for version, text in models.items()}
        self._steering = job.frontier.topic
        self._filtered = {n: item_variants(job, n) for n, item in job.items.items() if item.topic}
        if self._steering:  # a site's menus are on every page
            self._own_promise = lru_cache(2**15)(self._models[self._steering].promise)

    def judge(self, page: Page, reading: Reading) -> None:
        scores = {}
        if page.kind == "page" and 200 <= page.status < 300 and is_html(page):
            words = page_words(*title_and_text(page))
            scores = {version: model.score(words) for version, model in self._models.items()}
            if not reading.noindex:
                reading.rows["topic_scores"] = [{"topic": t, "score": s} for t, s in scores.items()]
        if self._filtered:
            self._filter(reading, scores, host_of(page.url))
        if self._steering and (leads := self._leads(reading, scores.get(self._steering, 0.0))):
            reading.rows["leads"] = leads

    def _filter(self, reading: Reading, scores: Mapping[str, float], host: str) -> None:
        """A record that is only a part of its page, or comes from JSON, is judged by its values."""
        found = list(zip(reading.records, reading.origins, strict=True))
        reading.records, reading.origins = [], []
        for (name, row), origins in found:
            variants = self._filtered.get(name)
            item = variants and variants.get(host, variants[None])
            if item and item.topic:
                if item.each or not scores:
                    values = [value for field, value in row.items() if field[0] != "_"]
                    score = self._models[item.topic].score_text(" ".join(_texts(values)))
                else:
                    score = scores[item.topic]
                if score < ON_TOPIC:
                    notes = {"_topic": item.topic, "_score": round(score, 3)}
                    reading.rejects.append(Record(name, row | notes, origins, "topic", []))
                    continue
            reading.records.append((name, row))
            reading.origins.append(origins)

    def _leads(self, reading: Reading, page_score: float) -> list[dict[str, Any]]:
        best: dict[str, float] = {}
        for link, anchor, _, kind, _, refusal, *_ in reading.links:
            if kind == "page" and refusal is None:
                best[link.key] = max(best.get(link.key, 0.0), self._own_promise(anchor, link.url))
        inherited = PAGE_SHARE * page_score
        return [{"lead": key, "promise": own + inherited} for key, own in best.items()]
