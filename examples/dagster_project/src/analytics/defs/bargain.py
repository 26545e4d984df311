import dagster as dg

import crawl_assets


@dg.asset(
    deps=[["web", "shop", "product"]],
    automation_condition=dg.AutomationCondition.eager(),
    group_name="analytics",
)
def bargain(crawler: crawl_assets.CrawlResource) -> dg.MaterializeResult:
    """The cheapest thing that the shop sells now."""
    cheapest = crawler.current("shop", "product").sort("price").row(0, named=True)
    return dg.MaterializeResult(
        metadata={"name": cheapest["name"], "price": float(cheapest["price"])}
    )
