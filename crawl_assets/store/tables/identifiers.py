"""Which identifiers name one thing, as SQL over what pages said."""

# Each gives one code to one thing, so two codes are two things.
REGISTRY = (
    r"^(?:m\.)?(wikidata\.org|orcid\.org|viaf\.org|isni\.org|ror\.org|d-nb\.info|imdb\.com)"
    r"/(?:[a-z]+/)*([^/?#]+)"
)
# A profile on a network, a site's front page, or its page about itself: often an employer's.
_MAY_BE_SHARED = (
    r"^(?:[\w-]+\.)*(?:(?:facebook|fb|twitter|x|instagram|linkedin|youtube|pinterest|tiktok|github"
    r"|vk|medium|flipboard|xing|weibo)\.com|threads\.(?:net|com)|bsky\.app|t\.me)/|/@[^/]+$"
    r"|^[^/:]+\.[^/]+(?:/(?:about[\w-]*|team|staff|authors|contact[\w-]*|impressum|[a-z][a-z]))?$"
)
MAX_SURNAMES = 2  # of one person, who may have married or have a pen name


def surname(name_id: str) -> str:
    """Without the code that tells a namesake apart."""
    return rf"regexp_extract({name_id}, '([^ :]+)(?: \([^ ]+\))?$', 1)"


def coded(identified: str) -> str:
    """With the registry and the code of each identifier, which are empty for most."""
    return f"""(
        SELECT *, regexp_extract(identifier, '{REGISTRY}', 1) AS registry,
            lower(regexp_extract(identifier, '{REGISTRY}', 2)) AS code
        FROM {identified}
    )"""


def joining(identified: str) -> str:
    """WITH entries for `_codes(name_id, registry, code)` and `_joining(name_id, kind, identifier)`.

    One that may be shared joins only names that agree: in the surname, or for other things in the
    first word or the initials. None joins names that a registry tells apart.
    """
    return f"""
    _claims AS MATERIALIZED (
        SELECT DISTINCT name_id, kind, registry, code,
            CASE WHEN code = '' THEN identifier ELSE registry || '/' || code END AS identifier
        FROM {coded(f"(SELECT DISTINCT name_id, kind, identifier FROM {identified})")}
    ),
    _codes AS MATERIALIZED (
        SELECT name_id, registry, min(code) AS code FROM _claims WHERE code != '' GROUP BY ALL
    ),
    _shared AS (
        SELECT identifier, kind FROM (
            SELECT *, string_split(
                regexp_replace(name_id, '^[^:]*:(the )?', ''), ' '
            ) AS words, count(DISTINCT kind) OVER (PARTITION BY identifier) AS kinds FROM _claims
        ) GROUP BY identifier, kind
        HAVING CASE
                WHEN max(code) != '' THEN true
                WHEN kind = 'person' THEN max(kinds) = 1 AND count(DISTINCT {surname("name_id")})
                    <= if(regexp_matches(identifier, '{_MAY_BE_SHARED}'), 1, {MAX_SURNAMES})
                WHEN NOT regexp_matches(identifier, '{_MAY_BE_SHARED}') THEN true
                WHEN kind = 'product' THEN false
                ELSE count(DISTINCT words[1]) = 1 OR count(DISTINCT CASE
                    WHEN len(words) = 1 THEN words[1]
                    ELSE array_to_string([word[1] FOR word IN words], '') END) = 1
            END
    ),
    _joining AS (
        SELECT name_id, kind, identifier FROM _claims SEMI JOIN _shared USING (identifier, kind)
        ANTI JOIN (
            SELECT identifier, kind FROM _claims JOIN _codes USING (name_id)
            GROUP BY identifier, kind, _codes.registry HAVING min(_codes.code) != max(_codes.code)
        ) USING (identifier, kind)
    )"""


def near(own: str, named: str, identified: str, decided: str) -> tuple[str, str]:
    """`named` and `identified`, less the names that no rule could join to one of `own`.

    Initials join names of one surname, so people are taken by surname.
    """

    def block(name_id: str) -> str:
        return f"CASE WHEN {name_id} ^@ 'person:' THEN {surname(name_id)} ELSE {name_id} END"

    links = f"""
        SELECT DISTINCT {block("unnest_id")} AS block, link FROM (
            SELECT unnest([name_id, elder]) AS unnest_id,
                CASE WHEN code = '' THEN identifier ELSE code END AS link
            FROM {coded(f"(SELECT DISTINCT name_id, elder, identifier FROM {identified})")}
        ) WHERE unnest_id NOT NULL"""
    blocks = f"""(
        WITH RECURSIVE _links AS MATERIALIZED ({links}), _reached(block) AS (
            SELECT DISTINCT {block("name_id")}
            FROM (SELECT DISTINCT name_id FROM {own} UNION SELECT name_id FROM {decided})
            UNION
            SELECT there.block FROM _reached JOIN _links here USING (block)
            JOIN _links there USING (link)
        ) FROM _reached
    )"""
    names = f"SELECT name_id FROM (SELECT DISTINCT name_id FROM {named})"
    names += f" WHERE {block('name_id')} IN {blocks}"
    return (
        f"(FROM {named} WHERE name_id IN ({names}))",
        f"(FROM {identified} WHERE {block('name_id')} IN {blocks})",
    )
