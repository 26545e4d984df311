from tests.support.crawler import page
from tests.support.fetching import redirect
from tests.support.server import Reply

ROW = """<table><td><a href="/posts/1">How to delete a post</a>
<a href="/posts/2" data-method="delete">Away</a>
<a class="danger" href="/posts/3/delete">Delete</a>
<a href="/x?n=4&k=1">Löschen</a> <a href="/x?n=4&k=1"><img src="/bin.png"></a></table>"""
ROW_ACTIONS = {"/posts/2", "/posts/3/delete", "/x?n=4&k=1"}


def unsafe(crawler):
    return {path for path, outcome in crawler.outcomes().items() if outcome == "skipped:unsafe"}


def test_nothing_acts_wherever_its_url_comes_from(crawler, serve):
    listed = "<urlset><url><loc>/posts/5/delete</loc></url><url><loc>/tag/spam</loc></url></urlset>"
    site = serve(
        {
            "/": ROW + page("/go", "/later") + '<img src="/i.php?do=delete&id=6">',
            "/go": redirect("/posts/7/delete"),
            "/later": '<meta http-equiv="refresh" content="0; url=/cart/add/8">',
            "/robots.txt": Reply("Sitemap: /map.xml\nSitemap: /map?action=purge"),
            "/map.xml": Reply(listed, headers={"Content-Type": "application/xml"}),
        }
    )
    crawler.run(site.url(), frontier={"sitemaps": True}, fetch={"assets": True})
    others = {"/posts/5/delete", "/i.php?do=delete&id=6", "/posts/7/delete", "/cart/add/8"}
    assert unsafe(crawler) == ROW_ACTIONS | others | {"/map?action=purge"}
    assert unsafe(crawler).isdisjoint(site.paths())
    assert {"/posts/1", "/tag/spam", "/bin.png"} <= set(site.paths())


def test_a_rule_that_only_covers_an_action_does_not_name_it(crawler, serve):
    site = serve({"/": ROW, "/posts/1": '<td><a href="/posts/9/delete">Delete</a>'})
    follow = [{"css": "a"}, {"css": "table a:not(.delete)"}]
    crawler.run(site.url(), follow=follow, scope={"include": ["/posts/*", "/x*"]})
    assert unsafe(crawler) == ROW_ACTIONS | {"/posts/9/delete"}


def test_a_seed_a_glob_or_a_selector_names_it(crawler, serve):
    site = serve({"/": ROW + page("/vote/5/up", "/vote/6/up")})
    follow = [{"css": "a.danger"}, {"css": "a"}]
    scope = {"include": ["*", "/vote/5/*"]}
    crawler.run(site.url(), site.url("/posts/2"), follow=follow, scope=scope)
    assert unsafe(crawler) == {"/x?n=4&k=1", "/vote/6/up"}
    assert {"/posts/2", "/posts/3/delete", "/vote/5/up"} <= set(site.paths())


def test_behind_a_login_no_link_changes_the_accounts_settings(crawler, serve):
    switches = {"/files?mode=grid", "/files?mode=list&lang=de", "/set-currency/jpy"}
    pages = {"/files?mode=list&page=2", "/files?mode=list&region=eu", "/orders?view=list"}
    site = serve({"/files?mode=list": page(*switches, *pages)})
    login = {"basic": {"username": "ann", "password": "secret"}}
    crawler.run(site.url("/files?mode=list"), sites={site.host: {"login": login}})
    assert unsafe(crawler) == switches
    assert set(site.paths()) == pages | {"/files?mode=list"}
