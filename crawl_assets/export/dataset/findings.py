"""The rows of `checks`, each failure with a sentence: what happened, what was kept, what to do."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from crawl_assets.export.drift.messages import drift_messages
from crawl_assets.jobs.text import counted
from crawl_assets.store.ledger.files import File
from crawl_assets.store.tables.damage import rows_lost
from crawl_assets.store.tables.data_checks import EVERY_HOST
from crawl_assets.store.tables.merge import Merge
from crawl_assets.store.tables.stored import CHECKS, FILL_RATES
from crawl_assets.store.warehouse import dict_rows, literal

# In a broad crawl some hosts always fail. Below this share of hosts and of rows, it is healthy.
REAL_SHARE = 0.1
# They are kept in the ledger. The table `checks` has them all.
MAX_MESSAGES = 20
_CAUSES = {
    "challenge": "a bot check or another wall",
    "sign_in": "a sign-in page",
    "maintenance": "a maintenance page",
    "empty": "emptied",
    "soft_404": "a not-found page",
    "behind": "behind those",
    "missing": "no longer linked",
    "moved": "redirected",
}
_ADVICE = {
    "challenge": "Slow the job down or ask the site for access",
    "sign_in": "Renew the job's login",
    "login": "Renew the job's login",
}
_WAIT = "Crawl again when the site is well"
Failure = tuple[str, str | None, str]  # the check, the host and the message


def describe_causes(causes: Counter[str]) -> str:
    def said(cause: str) -> str:
        return f"HTTP {cause}" if cause.isdecimal() else _CAUSES.get(cause, cause)

    return ", ".join(f"{said(cause)}: {count:,}" for cause, count in causes.most_common(3))


def _share(count: int, known: int, noun: str) -> str:
    return f"{count:,} of {counted(known, noun)} ({count / known:.0%})"


def _sentences(merge: Merge) -> Iterator[Failure]:
    db, job = merge.store.db, merge.job.name
    failed = "FROM shares WHERE (is_unreadable OR is_removed) AND NOT is_accepted"
    if not (rows := dict_rows(db, f"{failed} ORDER BY known DESC, host")):
        return
    causes: dict[tuple[str | None, str], Counter[str]] = defaultdict(Counter)
    for host, verdict, cause, count in db.execute("""
        SELECT host, verdict, coalesce(cause, 'no answer'), count(*) FROM verdicts
        WHERE was_page AND verdict IN ('gone', 'unreadable') GROUP BY ALL ORDER BY ALL
    """).fetchall():
        causes[host, verdict][cause] += count
        causes[None, verdict][cause] += count
    for row in rows:
        host, known = row["host"], row["known"]
        accept = f"`crawl accept {job}{f' --host {host}' if host and len(rows) > 1 else ''}`"
        if row["is_unreadable"]:
            why = causes[host, "unreadable"]
            advice = next((_ADVICE[cause] for cause in why if cause in _ADVICE), _WAIT)
            if merge.has_pages:
                advice += f", or drop them with {accept}"
            what = f"{_share(row['unreadable'], known, 'known page')} could not be read"
            kept = f"({describe_causes(why)}), so the dataset keeps their last good rows"
            yield "unreadable", host, f"unreadable on {host}: {what} {kept}. {advice}."
        if row["is_removed"]:
            if worst := row["worst"]:
                what = _share(worst["lost"], worst["known"], f"{worst['item']} record")
            else:
                what = _share(row["removed"], known, "known page")
            why = causes[host, "gone"]
            what += f" would go ({describe_causes(why) or 'their pages no longer give them'})"
            advice = f"If they are really gone, run {accept}" if merge.has_pages else _WAIT
            place = f"on {host}" if host else "across hosts"
            yield "removed", host, f"removed {place}: {what}, so the dataset keeps them. {advice}."


def _damage(merge: Merge) -> Iterator[Failure]:
    """A crawl that reads every page makes up for it."""
    lost = rows_lost(merge.store.home, merge.crawl)
    if not lost or EVERY_HOST in merge.crawl.options.accepted_drift:
        return
    if not (merge.is_partial or merge.count("answers WHERE verdict NOT IN ('read', 'gone')")):
        return
    message = (
        f"removed by damage: a cut or missing file cost the dataset {counted(lost, 'row')} that "
        "no stored crawl has. Each comes back when its page is next read, or with a checkpoint."
    )
    yield "removed", None, message


def _is_real(merge: Merge, failures: list[Failure]) -> bool:
    """A floor is the job's own demand, so it counts on however small a host."""
    query = f"""
        SELECT count(*) FILTER (is_failed) >= {REAL_SHARE} * count(*) - 1e-9
            OR sum(known) FILTER (is_failed) >= {REAL_SHARE} * sum(known) - 1e-9
            OR sum(records) FILTER (is_failed) >= greatest({REAL_SHARE} * sum(records) - 1e-9, 1)
            OR EXISTS (FROM {merge.store.source(FILL_RATES)} WHERE drift = 'floor')
        FROM (
            SELECT *, host IN (SELECT unnest($1::VARCHAR[])) AS is_failed FROM shares
            WHERE host NOT NULL AND known + added > 0
        )"""
    hosts = [host for _, host, _ in failures]
    return None in hosts or bool(merge.store.db.execute(query, [hosts]).fetchall()[0][0])


def write_checks(merge: Merge) -> tuple[File, dict[str, Any]]:
    """The file, and what the crawl's summary says of it."""
    store, rates = merge.store, merge.store.source(FILL_RATES)
    failures = [*_sentences(merge), *_damage(merge)]
    if merge.job.items:
        failures += (("drift", *one) for one in drift_messages(store.db, rates, merge.job))
    schema = pa.schema([(name, pa.string()) for name in ("name", "host", "message")])
    columns = [[failure[n] for failure in failures] for n in range(3)]
    store.db.register("failures", pa.table(columns, schema=schema))
    file = store.write_query(
        CHECKS,
        f"""SELECT {literal(store.crawl)} AS crawl, * FROM (
            SELECT *, false AS passed FROM failures UNION ALL BY NAME
            SELECT *, true AS passed FROM (
                SELECT 'unreadable' AS name, host,
                    format('{{:,}} of {{:,}} known pages could not be read', unreadable, known)
                    || if(is_unreadable, ', and were dropped on request', '') AS message
                FROM shares WHERE host NOT NULL
                UNION ALL SELECT 'removed', host,
                    format('{{:,}} of {{:,}} known pages are gone', removed, known)
                    || if(is_removed, ', which was accepted', '')
                FROM shares WHERE host NOT NULL
                UNION ALL SELECT DISTINCT 'drift', host, 'no fill rate fell' FROM {rates}
            ) ANTI JOIN failures USING (name, host)
        )""",
    )
    store.db.unregister("failures")
    messages = [message for _, _, message in failures[:MAX_MESSAGES]]
    if more := len(failures) - len(messages):
        query = f"FROM checks WHERE crawl = '{store.crawl}' AND NOT passed"
        messages.append(f'{more:,} more checks failed. `crawl sql "{query}"` lists them all.')
    is_real = bool(failures) and _is_real(merge, failures)
    return file, {
        "failed_checks": messages if is_real else [],
        "held_back": [] if is_real else messages,
    }
