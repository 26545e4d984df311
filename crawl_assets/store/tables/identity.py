"""Which names are one entity, as SQL over what pages said and what people decided.

It is worked out as the tables are read, so no merge is ever written into a file, and nothing goes
stale when a crawl is evicted, rebuilt or retracted.
"""

from collections.abc import Sequence

from crawl_assets.store.ledger.entities import Decision
from crawl_assets.store.tables.columns import BOOL, INT, TEXT
from crawl_assets.store.tables.identifiers import joining
from crawl_assets.store.tables.sources import given_rows

# Of a row of `named`: whether it makes its name one that is looked for in text. What a model took
# for a name in one word is too often not one.
MAKES_KNOWN = "since NOT NULL AND (found_by IN ('field', 'schema') OR contains(name, ' '))"


def unretracted(rows: str, decisions: Sequence[Decision]) -> str:
    scopes: dict[tuple[str, ...], list[dict[str, str]]] = {}
    for decision in decisions:
        if decision.action == "retract":
            scopes.setdefault(tuple(sorted(decision.about)), []).append(decision.about)
    joins = (
        f"ANTI JOIN {given_rows(own, dict.fromkeys(keys, TEXT))} USING ({', '.join(keys)})"
        for keys, own in scopes.items()
    )
    return f"(FROM {rows} {' '.join(joins)})"


def decided_names(decisions: Sequence[Decision]) -> str:
    """Replayed in order. A split takes one name out, and leaves the rest of its merge together."""
    merged: dict[str, int] = {}  # each name's latest merge
    kept: dict[str, int] = {}  # the names whose id a merge kept
    apart: set[str] = set()
    for decision in decisions:
        names = decision.about.get("names", [])
        if decision.action == "merge":
            earlier = {merged[name] for name in names if name in merged}
            members = [name for name, number in merged.items() if number in earlier]
            merged |= dict.fromkeys([*members, *names], decision.id)
            kept[names[0]] = decision.id
        elif decision.action == "split":
            apart.add(names[0])
            merged.pop(names[0], None)
            kept.pop(names[0], None)
    rows = [
        {"name_id": n, "merged": merged.get(n), "kept": kept.get(n), "apart": n in apart}
        for n in sorted(apart | merged.keys())
    ]
    return given_rows(rows, {"name_id": TEXT, "merged": INT, "kept": INT, "apart": BOOL})


# Connected components by FastSV (Zhang, Azad and Hu, 2020), which needs few rounds on long chains.
_COMPONENTS = """
    _rounds(name_id, root, moved) AS (
        SELECT DISTINCT a, a, true FROM _edges
        UNION ALL (
            WITH up AS (
                SELECT own.name_id, own.root, parent.root AS above
                FROM _rounds own JOIN _rounds parent ON parent.name_id = own.root
                WHERE (SELECT bool_or(moved) FROM _rounds)
            )
            SELECT name_id, min(offer), min(offer) < root FROM up JOIN (
                SELECT name_id, above AS offer FROM up
                UNION ALL
                SELECT unnest([u.name_id, u.root]), v.above
                FROM _edges JOIN up u ON u.name_id = a JOIN up v ON v.name_id = b
            ) USING (name_id) GROUP BY name_id, root
        )
    )"""


def with_identity(named: str, identified: str, decisions: Sequence[Decision]) -> str:
    """A WITH clause that gives `_identity(name_id, entity, joined_by, is_known, entity_since)`.

    A group takes the id of its oldest name. Each row of `identified` remembers that name as its
    `elder`, so that the id outlives the crawl that gave it. `entity_since` is the age to remember,
    and is null where the id rests on initials.
    """
    return f"""
    WITH RECURSIVE _decided AS MATERIALIZED {decided_names(decisions)},
    _said AS MATERIALIZED (
        SELECT name_id, min(since) AS since, any_value(is_short) AS is_short,
            any_value(forms) AS forms, bool_or({MAKES_KNOWN}) AS is_given
        FROM {named} GROUP BY name_id
    ),
    _names AS MATERIALIZED (
        SELECT name_id, since, forms, merged, kept, is_known,
            coalesce(is_short, false) AS is_short, coalesce(apart, false) AS apart
        FROM (
            SELECT *, is_given OR is_short AND forms[1] IN (
                SELECT unnest(forms) FROM _said WHERE is_given AND NOT is_short
            ) AS is_known FROM _said WHERE since NOT NULL OR is_known
        ) FULL JOIN _decided USING (name_id)
    ),
    {joining(identified)},
    _edges AS MATERIALIZED (
        SELECT DISTINCT unnest([name_id, head]) AS a, unnest([head, name_id]) AS b FROM (
            SELECT name_id, min(name_id) OVER (PARTITION BY kind, identifier) AS head
            FROM _joining
            ANTI JOIN (FROM _decided WHERE apart) USING (name_id)
            UNION ALL
            SELECT name_id, min(name_id) OVER (PARTITION BY merged)
            FROM _decided WHERE merged NOT NULL
        ) WHERE name_id != head
    ),
    {_COMPONENTS},
    _grouped AS MATERIALIZED (
        SELECT * REPLACE (coalesce(root, name_id) AS root) FROM _names
        LEFT JOIN (SELECT name_id, min(root) AS root FROM _rounds GROUP BY ALL) USING (name_id)
    ),
    _registered AS (SELECT DISTINCT root, registry FROM _codes JOIN _grouped USING (name_id)),
    _fits AS (
        SELECT short.root, min(whole.root) AS whole_root
        FROM (SELECT root, forms[1] AS form FROM _grouped WHERE is_short AND NOT apart) short
        JOIN (
            SELECT root, apart, unnest(forms) AS form FROM _grouped WHERE NOT is_short
        ) whole USING (form)
        WHERE short.root NOT IN (SELECT root FROM _grouped WHERE NOT is_short)
            /* Had a registry given both one code, they would be joined already. */
            AND NOT EXISTS (
                FROM _registered one JOIN _registered other USING (registry)
                WHERE one.root = short.root AND other.root = whole.root
            )
        GROUP BY short.root HAVING min(whole.root) = max(whole.root) AND NOT bool_and(apart)
    ),
    _elders AS (
        SELECT name_id, min((elder_since, elder)) AS oldest FROM (
            SELECT name_id, elder, elder_since
            FROM (
                SELECT DISTINCT name_id, elder, elder_since FROM {identified}
                WHERE elder NOT NULL AND elder_since NOT NULL
            ) JOIN (SELECT name_id, root FROM _grouped WHERE NOT apart) USING (name_id)
            LEFT JOIN (SELECT name_id AS elder, root AS elder_root FROM _grouped) USING (elder)
            /* Where a group has come apart, only one part may keep the id. */
            QUALIFY root = coalesce(elder_root, min(root) OVER (PARTITION BY elder))
        ) GROUP BY name_id
    ),
    _offers AS (
        SELECT * REPLACE (
                coalesce(oldest[1], since) AS since, is_short AND oldest IS NULL AS is_short
            ),
            if(kept IS NULL, coalesce(oldest[2], name_id), name_id) AS offer
        FROM _grouped LEFT JOIN _fits USING (root) LEFT JOIN _elders USING (name_id)
    ),
    _identity AS MATERIALIZED (
        SELECT name_id, head.offer AS entity, is_known, CASE
            WHEN name_id = entity THEN NULL WHEN whole_root NOT NULL THEN 'initials'
            WHEN merged NOT NULL THEN 'merge' ELSE 'identifier' END AS joined_by,
            if(whole_root IS NULL AND NOT head.is_short, head.since, NULL) AS entity_since
        FROM (
            SELECT *, first_value(struct_pack(offer, since, is_short)) OVER (
                PARTITION BY coalesce(whole_root, root)
                ORDER BY whole_root NOT NULL, kept DESC NULLS LAST, is_short, since, offer
            ) AS head FROM _offers
        )
    )"""
