"""What became of each URL: the frontier's decisions joined to the fetcher's results."""

HOST_OF = r"regexp_extract({}, '^https?://(\[[^\]]*\]|[^/:]*)', 1)"
IS_TARGET = "kind IN ('page', 'asset', 'sitemap')"

REASONS = {
    "scope": "Outside `scope`.",
    "follow": "No `follow` rule picks the link.",
    "nofollow": "The link or its page says nofollow.",
    "logout": "Following it would end the login.",
    "unsafe": "Requesting it would probably change something, and no seed or rule names it.",
    "ignored": "An operator's `crawl ignore` rule matches it.",
    "depth": "Deeper than `max_depth`.",
    "budget": "A page budget was spent: the crawl's, the host's or the domain's.",
    "trap": "Past a limit in `frontier.traps`.",
    "duplicate": "The pages of its shape that were asked were all copies of others.",
    "waste": "The pages of its shape that were asked were all noindex, sign-in pages or not found.",
    "not_due": "Not asked, under `frontier.max_age`. Its last copy was read from the archive.",
    "url_too_long": "Longer than 8,192 characters.",
    "redirects": "At the end of more than 20 redirects, or 5 nested sitemaps.",
    "caller": "Found by a caller-driven crawl, and not handed back.",
    "not_archived": "The files of an import lack it, or lack the original of its revisit.",
    "late": "First found when a finished level was fetched or extracted again.",
    "robots": "robots.txt forbids it.",
    "robots_unreachable": "robots.txt gave a 5xx, a 429 or no answer in time, so nothing is asked.",
    "crawl_delay": "The site's Crawl-delay is longer than `max_wait`.",
    "retry_after": "The site's Retry-After is longer than `max_wait`.",
    "address": "Its address is private, and neither `start` nor `allow_addresses` permits it.",
    "dead_host": "The host was given up after a run of errors.",
    "login": "Logging in failed or did not last, or its address holds a withheld credential.",
    "dns": "The host name does not resolve.",
    "connection": "The connection was refused or broken before an answer.",
    "tls": "The certificate or the handshake failed.",
    "proxy": "The proxy could not be reached, or refused.",
    "timeout": "Not complete within `timeout`.",
    "protocol": "The answer is not HTTP.",
    "headers_too_large": "The answer's headers pass 256 KiB.",
    "too_large": "Larger than `max_body`, as received or as decoded, or than can be parsed.",
    "truncated": "The body, or its compressed stream, ends early.",
    "bad_encoding": "The body is not in the content coding that it claims.",
    "status": "A 408, 429 or 5xx after the last retry.",
    "hook_skipped": "A hook chose not to send the request.",
    "hook_retry": "A hook asked for another try, and none was left.",
    "hook": "A hook refused the answer, or raised the error that is named in `error`.",
    "render": "The page hung or crashed in the browser, or the browser was lost, twice.",
    "script": "One of the job's own scripts failed on the page.",
    "blocked": "A page's request of a type under `capture.block`, or for a pop-up.",
    "cached": "A page's resource, or a robots.txt, that an earlier request had brought.",
    "not_ready": "Fetched and rendered, but what it was to wait for never came.",
    "abandoned": "Outside workers claimed it five times, and none brought a result.",
    "withdrawn": "Its result came from a worker whose results have been withdrawn.",
    "disputed": "A worker's answer that the site did not give when the crawl asked again.",
    "error": "An unexpected fault, named in `error`.",
    "unconfirmed": "Fetched and read, but nothing showed that the body's end was its real end.",
    "bad_redirect": "Fetched, but its Location is missing or is no web address.",
    "redirect_loop": "Fetched, but it redirects back into its own chain.",
    "challenge": "A bot check came in its place, or one text that many pages suddenly gave.",
    "soft_404": "Fetched, but it is a not-found page served as 200.",
    "maintenance": "Fetched, but it only says that the site is down.",
    "sign_in": "Fetched, but it is only a form to sign in.",
    "empty": "Fetched, but its body is blank, or it has suddenly lost nearly all that it held.",
    "noindex": "Fetched, but it says noindex, so it gave no record or document.",
    "too_many_links": "Fetched, but links past the limit were not read.",
    "too_deep": "Fetched, but nested too deeply to parse.",
    "bad_sitemap": "Fetched, but not a readable sitemap or feed.",
    "bad_json": "Fetched, but not readable JSON.",
    "bad_json_ld": "Fetched and read, but for a block of JSON-LD that is broken.",
    "bad_file": "Fetched, but the file is broken, so it gave no document.",
    "encrypted": "Fetched, but the file needs a password, so it gave no document.",
    "needs_ocr": "Fetched, but some or all of its pages are scans that were not read.",
    "too_many_matches": "Fetched, but a selector's matches past the limit were not read.",
    "regex_timeout": "Fetched, but a regular expression ran out of time on it.",
    "carry_too_large": "Fetched, but the values for one of its links were too long to carry.",
    "unreadable": "Fetched, but reading it failed or took too long.",
}


def results(attempts: str) -> str:
    """Each URL's final attempt. A later capture replaces an earlier one unless it failed."""
    return f"""(
        FROM {attempts} WHERE final AND {IS_TARGET}
        QUALIFY row_number() OVER (
            PARTITION BY crawl, key ORDER BY outcome = 'fetched' DESC, finished_at DESC
        ) = 1
    )"""


def latest_seen(seen: str) -> str:
    return f"""(
        FROM {seen} QUALIFY row_number() OVER (PARTITION BY crawl, key ORDER BY level DESC) = 1
    )"""


def resolved_urls(seen: str, attempts: str, problems: str) -> str:
    # A redirect's target has a result before the next plan has seen it, hence the full join.
    shared = ", ".join(
        f"coalesce(s.{name}, r.{name}) AS {name}"
        for name in ("crawl", "key", "url", "host", "kind", "depth")
    )
    return f"""(
        SELECT {shared}, if(s.key IS NULL, r.via, s.via) AS via,
            coalesce(r.outcome, if(s.reason IS NULL, 'queued', 'skipped')) AS outcome,
            if(r.key IS NULL, s.reason,
                coalesce(nullif(r.reason, 'unconfirmed'), p.reason, r.reason)) AS reason,
            r.status, coalesce(r.error, p.error) AS error
        FROM {latest_seen(seen)} s
        FULL JOIN {results(attempts)} r ON r.crawl = s.crawl AND r.key = s.key
        LEFT JOIN (
            SELECT crawl, key, min(reason) AS reason, min(error) AS error
            FROM {problems} GROUP BY ALL
        ) p ON p.crawl = r.crawl AND p.key = r.key
    )"""
