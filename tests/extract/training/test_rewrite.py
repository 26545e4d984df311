import pytest

from crawl_assets.errors import InputError
from crawl_assets.extract.training.rewrite import Edit, rewritten, write_edits
from crawl_assets.jobs.load import load_job

HEAD = "# A job\nname:   shop  # its name\nitems:\n  it:\n"
EDIT = Edit(("items", "it", "fields", "a"), {"css": "#a", "attr": None})


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("fields: {a: {}}  # x", 'fields: {a: {css: "#a"}}  # x'),
        ("fields: {a: {attr: x, css: b, many: true}}", 'fields: {a: {css: "#a", many: true}}'),
        ("fields: {a: {css: b, attr: x}}", 'fields: {a: {css: "#a"}}'),
        ("fields: {b: {}}", 'fields: {b: {}, a: {css: "#a"}}'),
        ("fields:\n      a:  # x\n      b: i", 'fields:\n      a: {css: "#a"}  # x\n      b: i'),
        ("fields:\n      a: .old # x", 'fields:\n      a: "#a" # x'),
        ("fields:\n      a: //b", 'fields:\n      a: {xpath: "//b", css: "#a"}'),
        ("fields:\n      b:\n\n# end", 'fields:\n      b:\n      a: {css: "#a"}\n\n# end'),
        (
            "template: product # x\n    # y",
            'template: product # x\n    fields:\n      a: {css: "#a"}\n    # y',
        ),
        (
            "fields:\n      a:\n        attr: x\n        xpath: //b  # y\n",
            'fields:\n      a:\n        xpath: //b  # y\n        css: "#a"\n',
        ),
    ],
)
def test_only_the_field_changes(before, after):
    assert rewritten(f"{HEAD}    {before}", [EDIT]) == f"{HEAD}    {after}"


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("cp1252"),
        lambda text: text.replace("  ", "\t").encode(),
    ],
)
def test_a_file_keeps_its_encoding_line_ends_and_mode(tmp_path, saved):
    path, text = tmp_path / "job.yaml", "# café\nname: a\nitems:\n  it:\n    template: product\n"
    path.write_bytes(saved(text))
    path.chmod(0o640)
    edit = Edit(("sites", "a.example", "items", "it", "fields", "sku"), {"css": "b"})
    write_edits(path, load_job(path), [edit])
    added = (
        'sites:\n  a.example:\n    items:\n      it:\n        fields:\n          sku: {css: "b"}\n'
    )
    assert path.read_bytes() == saved(text + added)
    assert path.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("fields", "keys"),
    [("{a: &same {css: b}, c: *same}", {"css": "i"}), ("{a: b}", {"css": "b["})],
)
def test_a_change_that_would_break_the_job_is_not_written(tmp_path, fields, keys):
    path = tmp_path / "job.yaml"
    path.write_text(text := f"{HEAD}    fields: {fields}\n")
    with pytest.raises(InputError, match="is unchanged"):
        write_edits(path, load_job(path), [EDIT._replace(keys=keys)])
    assert path.read_text() == text
    assert list(tmp_path.iterdir()) == [path]
