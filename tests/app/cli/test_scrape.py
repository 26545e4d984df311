import pytest

from crawl_assets.app.cli.scrape import scrape
from crawl_assets.errors import CrawlError, InputError
from tests.support.server import Reply

PAGE = "<nav>Menu</nav><h1>Locks</h1><p>They <a href=b>lift</a> 10<sup>3</sup> boats."


def test_a_page_is_printed_and_no_home_is_made(crawler, serve):
    site = serve({"/old": Reply("", 301, {"Location": "/a"}), "/a": PAGE})
    done = crawler.cli("scrape", site.url("/old"))
    assert done.stdout == f"# Locks\n\nThey [lift]({site.url('/b')}) 10³ boats.\n"
    assert not crawler.home.exists()


def test_a_file_is_printed(tmp_path, capsys):
    (tmp_path / "a.csv").write_text("a;b\n1;2\n")
    (tmp_path / "a.html").write_text(PAGE)
    scrape(str(tmp_path / "a.csv"))
    scrape(str(tmp_path / "a.html"), css="p", links=False)
    assert capsys.readouterr().out == (
        "| a | b |\n| --- | --- |\n| 1 | 2 |\n# Locks\n\nThey lift 10³ boats.\n"
    )


@pytest.mark.parametrize(
    ("path", "cause"),
    [("/in", "robots.txt forbids"), ("/none", "answered 404"), ("/app", "has no text")],
)
def test_a_page_that_gives_nothing_says_why(serve, path, cause):
    routes = {
        "/robots.txt": "User-agent: *\nDisallow: /private",
        "/in": Reply("", 302, {"Location": "/private"}),
        "/private": PAGE,
        "/app": "<div id=app></div>",
    }
    with pytest.raises(CrawlError, match=cause):
        scrape(serve(routes).url(path))


def test_a_missing_file_is_not_taken_for_a_host():
    with pytest.raises(InputError, match=r"report\.pdf"):
        scrape("report.pdf")
