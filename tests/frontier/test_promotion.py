from tests.support.crawler import page
from tests.support.fetching import hits_of, redirect
from tests.support.server import Reply


def test_a_url_met_as_an_asset_is_read_once_a_link_leads_to_it(crawler, serve):
    images = "".join(f"<img src={path}>" for path in ("/both", "/moved", "/only", "/big.png"))
    site = serve(
        {
            "/": page("/a", title="front") + images,
            "/a": page("/b", "/both", "/big.png", title="a"),
            "/b": page("/moved", title="b"),
            "/both": page("/behind", title="both"),
            "/moved": redirect("/there"),
            "/big.png": Reply(b"PNG", headers={"Content-Type": "image/png"}),
            **{path: page(title=path[1:]) for path in ("/only", "/behind", "/there")},
        }
    )
    crawler.run(site.url(), fetch={"assets": True}, items={"it": {"fields": {"name": "h1"}}})
    names = [name for (name,) in crawler.sql("SELECT name FROM test.it ORDER BY 1")]
    assert names == ["a", "b", "behind", "both", "front", "there"]
    assert crawler.sql("SELECT kind, depth FROM urls WHERE url LIKE '%/both'") == [("page", 2)]
    assert len(hits_of(site, "/big.png")) == len(hits_of(site, "/only")) == 1
