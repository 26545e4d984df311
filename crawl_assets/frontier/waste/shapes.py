"""The shapes of a URL: what it has in common with others that the same software would make.

| Shape | Of |
| --- | --- |
| `/tag/*` | a name in a folder, other than the top one |
| `…/edit` | an ending, added to the address of the page that links to it |
| `/index.php?oldid`, `/index.php?action=edit` | each parameter, and each with its word |

A URL is `derived` when it is made from the name of the page that links to it, as that page's edit
form or history is. Such pages are alike, where those that merely share a folder need not be.
"""

_PATH = "regexp_extract({}, '^https?://[^/]*([^?]*)', 1)"
_LAST = "regexp_extract({}, '([^/]*)/?$', 1)"
# Whichever way spaces and marks were escaped.
_WORDS = (
    "' ' || trim(regexp_replace(lower({}), '(%25|%[2-7][0-9a-f]|[^a-z0-9%])+', ' ', 'g')) || ' '"
)


def shapes_of(rows: str) -> str:
    """For rows of key, url, host and via: `id`, host, `via_id`, `shape`, `form` and `derived`."""
    head = "hash(key) AS id, host, hash(via) AS via_id"
    # A page that is known by a parameter, as in /show?title=Name, has that for its name.
    name = rf"""coalesce(nullif(regexp_extract(via, '\?[^=&]*=([^&]*)', 1), ''),
        regexp_replace({_LAST.format("via_path")}, '\.[a-z]+$', ''))"""
    return rf"""(
        WITH parts AS MATERIALIZED (
            SELECT key, host, via, {_PATH.format("url")} AS path,
                split_part(url, '?', 2) AS query, {_PATH.format("via")} AS via_path,
                regexp_replace(regexp_replace(path, '[^/]*?(\.[a-z]{{2,5}})?/?$', '*\1'),
                    '/[0-9]+\b', '/#', 'g') AS folder
            FROM {rows} WHERE url LIKE '%//%/%/_%' OR contains(url, '?')
        ), pairs AS (
            SELECT *, unnest(list_distinct(string_split(query, '&'))) AS pair FROM (
                SELECT {head}, query,
                    if(path = via_path, folder, regexp_replace(path, '[0-9]+', '#', 'g')) AS place,
                    {_WORDS.format(name)} AS name,
                    path = via_path AND NOT contains(via, '?') OR name != '  '
                        AND contains({_WORDS.format("path || ' ' || query")}, name) AS derived
                FROM parts WHERE query != ''
            )
        ), parameters AS MATERIALIZED (
            SELECT *, regexp_full_match(pair, '[^=]*=[a-z_-]{{1,24}}')
                AND {_WORDS.format("split_part(pair, '=', 2)")} != name AS is_word
            FROM pairs
        )
        SELECT {head}, folder AS shape, 'folder' AS form,
            {_LAST.format("path")} = {_LAST.format("via_path")} AS derived
        FROM parts WHERE query = '' AND NOT starts_with(folder, '/*')
        UNION ALL
        SELECT {head},
            '…' || regexp_replace(path[len(rtrim(via_path, '/')) + 1:], '[0-9]+', '#', 'g'),
            'ending', true
        FROM parts WHERE query = '' AND via_path != '/'
            AND starts_with(path, rtrim(via_path, '/') || '/')
            -- A bare number below a page is as likely an item of that page's list.
            AND regexp_matches(path[len(via_path):], '/[^0-9/]+(/|$)')
        UNION ALL
        SELECT DISTINCT id, host, via_id, place || '?' || split_part(pair, '=', 1), 'parameter',
            derived AND NOT is_word FROM parameters
        UNION ALL
        SELECT id, host, via_id, place || '?' || pair, 'value', derived
        FROM parameters WHERE is_word
    )"""
