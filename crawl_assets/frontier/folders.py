"""The scope of `scope.seed_folders`: the folder that each seed turns out to be in."""

from crawl_assets.store.tables.outcomes import HOST_OF

# An address without its scheme and www.
PLACE = r"regexp_replace({}, '^https?://(www\.)?', '')"
# A page without a final slash is a folder itself when it has this many links to below it.
LINKS_BELOW = 2


def seed_folders(results: str, links: str) -> str:
    """Rows of the scope table, for the seeds that a level fetched, and where they led.

    A seed that redirects keeps its own folder only if it was written as one.
    """
    return rf"""
        WITH seeds AS (
            SELECT url, split_part({PLACE.format("url")}, '?', 1) AS place, hops, location
            FROM {results} WHERE seed AND kind = 'page'
        ), leads AS (
            SELECT src AS url, bool_or(kind = 'refresh') AS is_refreshed, count(DISTINCT dst)
                FILTER (starts_with({PLACE.format("dst")}, place || '/')) AS below
            FROM {links} JOIN seeds ON url = src GROUP BY src
        )
        SELECT DISTINCT regexp_replace({HOST_OF.format("url")}, '^www\.', '') AS host,
            if(below >= {LINKS_BELOW} AND NOT regexp_matches(place, '\.[a-z]+$'), place || '/',
                regexp_replace(place, '[^/]*$', '')) AS folder
        FROM seeds LEFT JOIN leads USING (url)
        WHERE location IS NULL AND is_refreshed IS NOT true OR hops = 0 AND ends_with(place, '/')"""


def in_folders(scope: str) -> str:
    """A condition on an offer's `url`."""
    # Compared as a list of the address's own folders, so that many seeds cost no more than one.
    parts = f"string_split(split_part({PLACE.format('url')}, '?', 1), '/')"
    own = f"list_transform({parts}, lambda part, n: array_to_string({parts}[:n], '/') || '/')"
    # A crawl that was given the key after its seeds were fetched has no folders to keep to.
    return f"""(EXISTS (FROM unnest({own}) own(folder) SEMI JOIN {scope} USING (folder))
        OR (SELECT count(folder) = 0 FROM {scope}))"""
