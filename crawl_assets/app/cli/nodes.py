"""`crawl nodes`: the live machines of a fleet."""

from crawl_assets.app.cli.output import FormatOption, moment, print_rows
from crawl_assets.app.cli.parser.options import OpenHome
from crawl_assets.app.cli.terminal import say

_COLUMNS = ("node", "role", "slots", "cells", "pid", "started_at", "heard_s_ago", "fault")


def nodes(home: OpenHome, format: FormatOption = "table") -> None:
    """List the fleet's live nodes, and how many cells each is working on.

    Example: crawl nodes --format json
    """
    with home.ledger.read():
        live, now = home.ledger.nodes.live(home.liveness.living()), home.ledger.now()
    rows = [
        (
            *(node.node, node.role, node.slots, node.cells, node.pid),
            moment(node.started_at),
            round(max(now - node.heartbeat_at, 0), 1),
            node.fault,
        )
        for node in live
    ]
    print_rows(_COLUMNS, rows, format)
    if not rows and format == "table":
        say("No node is live. `crawl up --role control` and `--role worker` start them.")
