import pytest

from crawl_assets.errors import CrawlError
from crawl_assets.extract.training.repair import repair_item
from crawl_assets.extract.training.rewrite import write_edits
from crawl_assets.extract.training.structure import learn_structure
from crawl_assets.extract.training.trainer import Example
from crawl_assets.jobs.load import load_job
from tests.support.listing import NAMES, framed, routes
from tests.support.reading import job_of, page_of

PAGE = page_of(routes()["/shop"] + "<p class=on><a href=/shop/b>Onwards</a>", "/shop")
JOB = """name: a
start: [a.example]
follow:
  - css: .mine  # stays
items:
  it:
    fields: {name: h3}
"""


def learned(tmp_path, *pairs):
    path = tmp_path / "job.yaml"
    path.write_text(JOB)
    job, examples = load_job(path), [Example(PAGE.url, *pair) for pair in pairs]
    write_edits(path, job, learn_structure(job, "it", examples, {PAGE.url: PAGE})[0])
    assert "# stays" in path.read_text()
    return load_job(path)


@pytest.mark.parametrize(
    ("pairs", "css"),
    [
        ([("each", "Harbour mug")], ".card"),
        ([("name", "Harbour mug"), ("name", "Field lamp")], ".card"),
        ([("each", "Pick 2")], ".pick"),
    ],
)
def test_each_is_learned_from_a_record_or_from_two_values(tmp_path, pairs, css):
    assert learned(tmp_path, *pairs).items["it"].each.css == css


def test_follow_rules_are_learned_from_a_links_address_or_text(tmp_path):
    job = learned(tmp_path, ("follow", "/p/1"), ("next", "Next"), ("next", "Onwards"))
    rules = [(rule.css, rule.pagination) for rule in job.follow]
    assert rules == [(".mine", False), (".name a", False), (None, True), (".on a", True)]


def test_an_example_that_is_not_on_the_page_is_named(tmp_path):
    with pytest.raises(CrawlError, match="No link"):
        learned(tmp_path, ("follow", "/absent"))


def test_a_list_whose_titles_are_in_an_attribute_is_repaired():
    cell = '<li class=col-3><div class=tile><h4><a href=/{0} title="{1}">{1:.4}…</a></h4>{2}</div>'
    cells = (cell.format(n, name, "<p class=stock>In stock</p>") for n, name in enumerate(NAMES))
    page = page_of(framed(f"<ol>{''.join(cells)}</ol>"))
    fields = {"title": {"css": "h3 a", "attr": "title"}, "stock": ".stock"}
    job = job_of(items={"card": {"each": ".pod", "fields": fields}})
    good = [{"url": page.url, "title": name, "stock": "In stock"} for name in NAMES]
    repair = repair_item(job, "card", "a.example", [page], good, is_only_host=True)
    each, title = (edit[1] for edit in repair.edits)
    assert (each, title["attr"]) == ({"each": ".tile"}, "title")
