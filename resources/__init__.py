"""This deployment's resources. Copy the folder as a start for your own."""

import os

import dagster as dg

from crawl_assets import CrawlResource

# For a job's `!secret NAME`, the variable that holds it, as in {"shop_key": "SHOP_KEY"}.
# A secret that is not named here comes from `crawl secret set`.
SECRETS: dict[str, str] = {}


def _if_set(variable: str) -> dg.EnvVar | None:
    """As an EnvVar, the UI shows the variable's name and not a password in its value."""
    return dg.EnvVar(variable) if os.environ.get(variable) else None


# With none of them set, everything is embedded in ./crawl-data, as it is for the command.
crawler = CrawlResource(
    home=_if_set("CRAWL_HOME"),
    ledger=_if_set("CRAWL_LEDGER_URL"),
    lake=_if_set("CRAWL_LAKE_URL"),
    secrets={name: dg.EnvVar(variable) for name, variable in SECRETS.items()},
)
