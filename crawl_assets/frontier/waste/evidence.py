"""What the pages fetched so far say of each shape.

The temporary tables only save reading the same files again, so a plan in a new process comes to
the same result.
"""

from crawl_assets.frontier.waste.shapes import shapes_of
from crawl_assets.store.tables.answers import MIN_CHARS
from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.store.tables.stored import ATTEMPTS, FINGERPRINTS, LINKS, PROBLEMS

# A shape is waste at this weight of evidence, so long as none of its pages was real.
ENOUGH = 12
DERIVED_WEIGHT = 4  # for each page that such a URL was made from
COPY_WEIGHT = 3  # of a copy that a parameter made, or that another copy led to
SHAPE_ID = "hash(host, shape)"


class Evidence:
    def __init__(self, store: CrawlStore) -> None:
        self._store, self._db = store, store.db
        self._read_to = self._links_read_to = 0
        self._db.execute("""
            CREATE OR REPLACE TEMP TABLE visits (id UBIGINT, url_id UBIGINT, via_id UBIGINT,
                content UBIGINT, heading BIGINT, records BIGINT, canonical UBIGINT,
                is_variant BOOL, is_numbered BOOL, waste VARCHAR, url VARCHAR);
            CREATE OR REPLACE TEMP TABLE samples (id UBIGINT, host VARCHAR, via_id UBIGINT,
                shape VARCHAR, form VARCHAR, derived BOOL);
            CREATE OR REPLACE TEMP TABLE trusted (shape_id UBIGINT);
            CREATE OR REPLACE TEMP TABLE named (id UBIGINT)""")

    def behind_copies(self, rows: str) -> str:
        """One more shape, for rows of id, host and via_id: what only a copy led to."""
        return f"""
            SELECT r.id, r.host, r.via_id, 'behind copy ' || hex(v.content) AS shape,
                'copy' AS form, false AS derived
            FROM {rows} r JOIN visits v ON url_id = r.via_id WHERE v.waste = 'copy'"""

    def read_until(self, level: int) -> None:
        store, first = self._store, self._read_to
        if first >= level:
            return
        self._read_to = level
        self._db.execute(f"""
            CREATE OR REPLACE TEMP TABLE fresh AS
            SELECT *, hash(key) AS id, hash(via) AS via_id FROM (
                SELECT DISTINCT ON (key) key, url, host, via, level, heading, canonical,
                    hash(host, if(chars >= {MIN_CHARS}, text_hash, sha256), links, records)
                        AS content,
                    CASE WHEN status IN (404, 410) OR problem = 'soft_404' THEN 'not found'
                        WHEN status IN (401, 403) OR problem = 'sign_in' THEN 'sign-in'
                        WHEN location IS NOT NULL THEN 'redirect'
                        WHEN noindex THEN 'noindex' END AS waste,
                    outcome = 'fetched' AND text_hash IS NOT NULL AS is_read, records
                FROM {store.since(ATTEMPTS, first)}
                LEFT JOIN (SELECT * EXCLUDE (level) FROM {store.since(FINGERPRINTS, first)})
                    USING (key)
                LEFT JOIN (SELECT key, reason AS problem FROM {store.since(PROBLEMS, first)})
                    USING (key)
                WHERE final AND kind = 'page' AND level < {level} ORDER BY finished_at DESC
            );
            INSERT INTO visits
            SELECT id, hash(url), via_id, if(is_read AND waste IS NULL, content, NULL), heading,
                records, if(canonical IS NULL, NULL, hash(canonical)),
                split_part(canonical, '?', 1) = split_part(key, '?', 1),
                regexp_matches(url, '=[0-9]+$'),
                coalesce(waste, if(is_read AND (rank > 1 OR was_seen), 'copy', NULL)) AS why,
                if(why IS NULL AND canonical IS NULL, NULL, url)
            FROM (
                SELECT *, content IN (SELECT content FROM visits SEMI JOIN fresh USING (content))
                        AS was_seen,
                    row_number() OVER (PARTITION BY content, waste
                        ORDER BY level, canonical IS NOT NULL, strlen(url), id) AS rank
                FROM fresh
            );
            INSERT INTO samples FROM ({shapes_of("fresh")} UNION ALL {self.behind_copies("fresh")})
            WHERE {SHAPE_ID} NOT IN (FROM trusted);
            DROP TABLE fresh""")

    def weigh(self) -> None:
        """Makes `weights`, of the shapes that have had no real page. The others are `trusted`."""
        # Only the samples are judged, and the pages that they led to through doubtful ones.
        self._db.execute("""
            CREATE OR REPLACE TEMP TABLE near AS
            WITH RECURSIVE reached AS (
                SELECT rowid AS visit, * FROM visits SEMI JOIN samples USING (id)
                UNION SELECT rowid, * FROM visits SEMI JOIN (
                    SELECT url_id AS via_id FROM reached
                    WHERE waste IS NOT NULL OR canonical IS NOT NULL
                ) USING (via_id)
            ) FROM reached""")
        # A site may name one address on all its pages, so a page with a heading of its own is
        # believed only if it is that address with parameters. An unread target leaves doubt.
        self._db.execute(f"""
            CREATE OR REPLACE TEMP TABLE weights AS
            WITH RECURSIVE judged AS MATERIALIZED (
                SELECT v.id, v.url_id, v.via_id, v.url, CASE
                    WHEN v.waste IS NOT NULL OR v.canonical IS NULL THEN v.waste
                    WHEN t.id IS NULL THEN 'doubt'
                    WHEN v.records IS DISTINCT FROM t.records THEN NULL
                    WHEN t.content IS NOT NULL AND (v.heading = t.heading
                        OR v.is_variant AND NOT v.is_numbered) THEN 'canonical' END AS waste
                FROM near v LEFT JOIN visits t ON t.id = v.canonical
            ), ways(url_id) AS (
                SELECT via_id FROM judged WHERE waste IS NULL
                    AND via_id IN (SELECT url_id FROM judged WHERE waste IS NOT NULL)
                UNION SELECT via_id FROM judged JOIN ways USING (url_id) WHERE waste IS NOT NULL
            )
            SELECT host, shape, {SHAPE_ID} AS shape_id, count(*) AS asked,
                bool_or(waste IS NULL OR url_id IN (FROM ways)) AS is_real,
                count(*) FILTER (waste IN ('copy', 'canonical')) AS copies,
                {DERIVED_WEIGHT} * count(DISTINCT s.via_id) FILTER (derived AND waste != 'doubt')
                    AS by_derived,
                {COPY_WEIGHT} * if(any_value(form) IN ('folder', 'ending'), 0, copies) AS by_copies,
                count(*) FILTER (waste != 'doubt') AS by_count,
                min(url || ' (' || waste || ')', 3) AS examples
            FROM samples s JOIN judged USING (id) GROUP BY host, shape;
            INSERT INTO trusted SELECT shape_id FROM weights WHERE is_real;
            DELETE FROM weights WHERE is_real;
            DELETE FROM samples WHERE {SHAPE_ID} IN (FROM trusted)""")

    def read_names_until(self, level: int) -> None:
        """Fills `named` with the pages that a sitemap, a canonical link or a pager names."""
        if self._links_read_to < level:
            self._db.execute(f"""
                INSERT INTO named SELECT DISTINCT hash(coalesce(dst_key, dst))
                FROM {self._store.since(LINKS, self._links_read_to)}
                WHERE role IS NOT NULL AND (role IN ('listed', 'canonical')
                    OR hash(src) NOT IN (SELECT url_id FROM visits WHERE waste = 'copy')
                        AND hash(src) NOT IN (SELECT url_id FROM visits WHERE canonical IS NOT NULL
                            AND contains(url, '?') AND NOT is_numbered))""")
            self._links_read_to = level
