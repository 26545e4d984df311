"""The entity graph as GraphML, or as a folder with nodes.parquet and edges.parquet."""

import re
from collections.abc import Callable
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

from crawl_assets.export.exporter import Delivery, Exporter
from crawl_assets.export.values import stream
from crawl_assets.store.warehouse import Connection, literal, scalar

Counts = tuple[int, int]  # nodes, edges
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_KEYS = {
    "node": {"kind": "string", "name": "string", "label": "string", "mentions": "long"},
    "edge": {"predicate": "string", "pages": "long", "jobs": "string", "url": "string"},
}


def write_graph(
    db: Connection, job: str | None, relations: str, path: Path, check: Callable[[], None]
) -> Counts:
    """As Parquet if `path` is a folder. However many pages state a relation, it is one edge."""
    counted = f"""(SELECT entity, kind, name FROM main.entities) JOIN (
        SELECT entity, count(*) AS mentions FROM main.mentions
        WHERE job = {literal(job or "")} GROUP BY entity
    ) USING (entity)"""
    edges = f"""
        SELECT subject, predicate, object, count(DISTINCT url) AS pages,
            string_agg(DISTINCT job, ' ' ORDER BY job) AS jobs, min(url) AS url
        FROM ({relations}) GROUP BY subject, predicate, object ORDER BY ALL"""
    nodes = f"FROM {counted if job else 'main.entities'} ORDER BY entity"
    if not path.is_dir():
        return _write_graphml(db, nodes, edges, path, check)

    def write(query: str, name: str) -> int:
        check()
        to = literal(str(path / name))
        return scalar(db, f"COPY ({query}) TO {to} (FORMAT parquet, COMPRESSION zstd)")

    return write(nodes, "nodes.parquet"), write(edges, "edges.parquet")


def _legal(value: object) -> str:
    """Spelt out, so that two ids which differ only there stay apart."""
    return _NOT_IN_XML.sub(lambda found: f"\\u{ord(found[0]):04x}", str(value))


def _element(tag: str, ends: dict[str, str], *values: object) -> str:
    attributes = " ".join(f"{name}={quoteattr(_legal(end))}" for name, end in ends.items())
    pairs = zip(_KEYS[tag], values, strict=True)
    data = "".join(f'<data key="{key}">{escape(_legal(value))}</data>' for key, value in pairs)
    return f"<{tag} {attributes}>{data}</{tag}>\n"


def _write_graphml(
    db: Connection, nodes: str, edges: str, path: Path, check: Callable[[], None]
) -> Counts:
    node_count = edge_count = 0
    with path.open("w", encoding="utf-8") as file:
        file.write('<?xml version="1.0" encoding="UTF-8"?>\n')
        file.write('<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n')
        for tag, keys in _KEYS.items():
            for key, kind in keys.items():
                file.write(f'<key id="{key}" for="{tag}" attr.name="{key}" attr.type="{kind}"/>\n')
        file.write('<graph edgedefault="directed">\n')
        for entity, kind, name, mentions in stream(db.execute(nodes), check):
            # Gephi shows `label`, and Cytoscape `name`.
            file.write(_element("node", {"id": entity}, kind, name, name, mentions))
            node_count += 1
        for subject, predicate, to, *rest in stream(db.execute(edges), check):
            file.write(_element("edge", {"source": subject, "target": to}, predicate, *rest))
            edge_count += 1
        file.write("</graph>\n</graphml>\n")
    return node_count, edge_count


class GraphmlExporter(Exporter):
    """The entity graph. Nodes have entity, kind, name and mentions.

    An edge is a distinct subject, predicate and object, with its pages, jobs and one url.
    """

    default_table = "relations"
    needed_columns = ("subject", "predicate", "object", "job", "url")

    def write(self, delivery: Delivery) -> int:
        job = delivery.context.job.name
        return write_graph(delivery.db, job, delivery.query, delivery.path, delivery.check)[1]


class GraphParquetExporter(GraphmlExporter):
    """The same graph as a folder, with `nodes.parquet` and `edges.parquet`."""

    writes_folder = True
