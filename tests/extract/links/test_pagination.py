import pytest

from crawl_assets.extract.links.pagination import next_page
from tests.support.reading import SITE, page_of


def row(*cells):
    return "<ul>" + "".join(f"<li>{cell}</li>" for cell in cells) + "</ul>"


def number(n):
    return f'<a href="/list?page={n}">{n}</a>'


@pytest.mark.parametrize(
    ("url", "html", "wanted"),
    [
        ("/p", '<link rel="next" href="/p?page=2"><button>Load more</button>', "/p?page=2"),
        ("/l", '<a href="/l?after=t3_abc">next ›</a>', "/l?after=t3_abc"),
        ("/l/2", '<a href="/l/1">Zurück</a><a href="/l/3">Weiter</a>', "/l/3"),
        ("/l", '<a href="/l/index_2.html">下一页</a>', "/l/index_2.html"),
        ("/l", '<a href="/l?PAGEN_1=2">След.</a>', "/l?PAGEN_1=2"),
        ("/", '<a href="/page/2/">← Older posts</a>', "/page/2/"),
        ("/l?start=20", '<li class="pager-next"><a href="?start=40"><i></i></a>', "/l?start=40"),
        ("/list", row("<b>1</b>", number(2), number(3)), "/list?page=2"),
        ("/list?page=2", row(number(1), number(2), number(3), number(4)), "/list?page=3"),
        ("/list?page=2", f"{number(1)} | 2 | {number(3)} | {number(4)}", "/list?page=3"),
        ("/list?page=3", row(number(1), number(2), "<b>3</b>"), None),
        ("/2019/05/?page=2", '<a href="?page=3">Next</a>', "/2019/05/?page=3"),
        ("/guide/intro.html", '<a rel="next" href="setup.html">Next</a>', None),
        ("/v-3.html", '<a href="v-4.html" title="E.19. Release 4">Next</a>', None),
        ("/?id=7", '<link rel="next" title="Our new kettle" href="/?id=8">', None),
        ("/kettle", '<a href="/kettle?page=2" title="The spout">Next</a>', "/kettle?page=2"),
        ("/l/2", '<a href="/l/3" title="Go to page 3">Next</a>', "/l/3"),
        ("/post/4", '<a rel="next" href="/post/5">Next post</a>', None),
        ("/cal/2024/05", '<a rel="next" href="/cal/2024/06">Next</a>', None),
        ("/", row("19", '<a href="/20160320">20</a>'), None),
        ("/l", '<a href="http://b.example/l?page=2">Next</a>', None),
        ("/l", '<a class="next" href="#">Next</a>', None),
    ],
)
def test_the_next_page(url, html, wanted):
    assert next_page(page_of(html, url, content_type="text/html; charset=utf-8")) == (
        wanted and SITE + wanted
    )
