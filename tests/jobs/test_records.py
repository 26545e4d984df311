import duckdb
import pyarrow as pa
import pytest
from pydantic import TypeAdapter, ValidationError

from crawl_assets.jobs.items import Item
from crawl_assets.jobs.load import load_job
from crawl_assets.jobs.model import Job
from crawl_assets.jobs.records import item_fingerprint, item_problems, record_columns, record_schema
from crawl_assets.jobs.show import show_job
from tests.support.reading import job_of, read

FIELDS = {"a": {"css": "h1"}, "b": {"css": "p", "type": "decimal", "default": 1}}
ITEM = {"match": ["/a*", "/b*"], "key": ["a", "b"], "fields": FIELDS}


def spec(item=ITEM, **job):
    return item_fingerprint(job_of(items={"thing": item}, **job), "thing")


def with_a(**keys):
    return ITEM | {"fields": FIELDS | {"a": FIELDS["a"] | keys}}


def site(**override):
    return {"a.example": {"items": {"thing": override}}}


def test_rows_fit_the_schema_and_duckdb_agrees_on_the_columns():
    kinds = {"integer": "i", "decimal": "i", "money": "i", "boolean": "b", "url": "a"}
    kinds |= {"date": "time", "datetime": "time", "text": "i"}
    fields = {f"a_{kind}": {"css": css, "type": kind} for kind, css in kinds.items()}
    fields['odd "name"'] = {"css": "p", "many": True, "fields": dict(fields)}
    job = {"items": {"thing": {"fields": fields}}, "sites": site(fields={"own": {"many": True}})}
    page = "<p><i>5 €</i><b>no</b><a href=z>z</a><time>2024-03-01T00:30:00+02:00</time>"
    ((_, row),) = read(page, **job).records
    columns = record_columns(job_of(**job), "thing")
    table = pa.Table.from_pylist([row], record_schema(job_of(**job), "thing"))
    assert table.to_pylist() == [{name: row[name] for name in columns}]
    assert None not in table.to_pylist()[0].values()
    relation = duckdb.from_arrow(table)
    assert relation.columns == list(columns)
    assert relation.types == [duckdb.dtype(kind) for kind in columns.values()]


def test_a_template_field_keeps_its_place_and_type_when_overridden():
    job = job_of(items={"thing": {"template": "product", "fields": {"x": "p", "price": ".p"}}})
    columns = record_columns(job, "thing")
    assert (list(columns)[1], list(columns)[-1]) == ("price", "x")
    assert columns["price"] == "DECIMAL(30,10)"


def test_the_fingerprint_ignores_order_spelling_and_what_does_not_change_records():
    reordered = {"b": FIELDS["b"] | {"default": "1.0"}, "a": " h1"}
    assert {
        spec({"fields": reordered, "key": ["b", "a"], "match": ["/b*", "/a*"]}),
        spec(with_a(type="text", many=False, transform=[], min_fill=0.5)),
        spec(sites=site(fields={"a": "h1"})),
        spec(follow=["a"], fetch={"delay": 5}),
    } == {spec()}


def test_the_fingerprint_changes_with_the_meaning():
    def carried(css):
        return spec(with_a(carried="c"), follow=[{"css": "a", "carry": {"c": css}}])

    specs = [
        spec(),
        *(spec(with_a(**{key: True})) for key in ("many", "required", "semantic", "html")),
        spec(with_a(css="h2")),
        spec(with_a(type="date")),
        spec(with_a(default="")),
        spec(with_a(transform=["lower", "upper"])),
        spec(with_a(transform=["upper", "lower"])),
        spec(ITEM | {"each": "li"}),
        spec(ITEM | {"key": []}),
        spec(ITEM | {"template": "article"}),
        spec(sites=site(fields={"a": "h2"})),
        spec(sites=site(match=[])),
        carried("b"),
        carried("i"),
    ]
    assert len(set(specs)) == len(specs)


def test_a_key_that_a_later_release_adds_leaves_the_fingerprint_alone():
    class LaterItem(Item):
        novelty: int = 3

    later = job_of().model_copy(update={"items": {"thing": LaterItem.model_validate(ITEM)}})
    assert item_fingerprint(later, "thing") == spec()


def test_a_job_means_the_same_with_its_defaults_written_out(tmp_path):
    fields = {
        "price": {"css": ".p", "transform": ["lower", {"replace": ["a", ""]}], "default": 0},
        "parts": {"json": "$.parts", "embedded": "script", "fields": {"n": None}},
    }
    follow = [{"json": "c", "post": {"n": 5, "after": "{value}", "all": True, "s": "5"}}]
    job = job_of(items={"thing": {"template": "product", "fields": fields}}, follow=follow)
    (tmp_path / "job.yaml").write_text(show_job(job))
    again = load_job(tmp_path / "job.yaml")
    assert item_fingerprint(again, "thing") == item_fingerprint(job, "thing")
    assert again.follow[0].post == follow[0]["post"]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"items": {"thing": ITEM | {"key": ["aa"]}}}, "no field is named 'aa'; did you mean 'a'?"),
        ({"items": {"thing": with_a(carried="c")}}, "`carry` is named 'c'"),
        ({"items": {"thing": ITEM, "Thing": ITEM}}, "one table"),
        ({"items": {"thing": ITEM}, "sites": site(fields={"b": {"type": "text"}})}, "another type"),
    ],
)
def test_parts_of_a_job_that_disagree_are_reported(keys, cause):
    parts = {name: Job.model_fields[name].annotation for name in keys}
    job = Job.model_construct(
        **{name: TypeAdapter(kind).validate_python(keys[name]) for name, kind in parts.items()}
    )
    ((_, found),) = item_problems(job)
    assert cause in found


def test_a_site_cannot_change_an_item_that_the_job_lacks():
    with pytest.raises(ValidationError, match="did you mean 'things'"):
        job_of(items={"things": ITEM}, sites=site())
