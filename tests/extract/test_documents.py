from datetime import date

from crawl_assets.extract.documents import read_document
from crawl_assets.extract.page import Page
from crawl_assets.jobs.documents import Documents


def read(html, url="https://a.example/", **settings):
    page = Page(url, f"<html lang=en><main>{html}</main>".encode())
    return read_document(page, "html", Documents(**settings))[:2]


def long_chunks(html):
    texts = [chunk["text"] for chunk in read(f"<h1>A</h1>{html}")[1]]
    assert len(texts) > 1
    assert max(map(len, texts)) <= 2000
    assert texts[0].startswith("# A\n\n")
    return [texts[0].removeprefix("# A\n\n"), *texts[1:]]


def test_chunks_are_cut_at_headings_and_never_inside_code():
    document, chunks = read(
        "<h1>Guide</h1><p>a<h2>Set_up *</h2><h3>Linux</h3><pre># root\nls</pre><h2>Use</h2><p>b"
    )
    assert (document["title"], document["language"]) == ("Guide", "en")
    assert [(chunk["chunk"], chunk["heading"]) for chunk in chunks] == [
        (0, "Guide"),
        (1, "Guide > Set_up * > Linux"),
        (2, "Guide > Use"),
    ]
    assert "\n\n".join(chunk["text"] for chunk in chunks) == document["markdown"]
    assert {chunk["doc_id"] for chunk in chunks} == {document["doc_id"]}


def test_doc_id_follows_the_url_and_simhash_the_text():
    first, edited = read("<p>one")[0], read("<p>two")[0]
    moved = read("<p>one", "https://b.example/")[0]
    assert first["doc_id"] == edited["doc_id"] != moved["doc_id"]
    assert first["simhash"] == moved["simhash"] != edited["simhash"]


def test_a_page_without_text_is_no_document():
    assert read("<img src=a.png>") == (None, [])


def test_a_long_section_is_split_between_paragraphs():
    paragraphs = [f"Paragraph {number} is here. " * 20 + "End." for number in range(20)]
    texts = long_chunks("".join(f"<p>{text}" for text in paragraphs))
    assert [part for text in texts for part in text.split("\n\n")] == paragraphs


def test_each_piece_of_long_code_is_fenced():
    lines = [f"# line {number}" for number in range(600)]
    pieces = [text.split("\n") for text in long_chunks("<pre>" + "\n".join(lines) + "</pre>")]
    assert all(piece[0] == piece[-1] == "```" for piece in pieces)
    assert [line for piece in pieces for line in piece[1:-1]] == lines


def test_each_piece_of_a_long_table_has_its_header():
    texts = long_chunks("<table><tr><th>k<th>v" + "<tr><td>key<td>value" * 400 + "</table>")
    assert all(text.startswith("| k | v |\n| --- | --- |\n") for text in texts)
    assert sum(text.count("| key | value |") for text in texts) == 400


def test_text_without_spaces_is_split_too():
    assert "".join(long_chunks("<p>" + "字" * 5000)) == "字" * 5000


def test_chunks_have_the_size_asked_for():
    texts = [chunk["text"] for chunk in read("<p>" + "Some words. " * 100, chunk_size=200)[1]]
    assert 150 < max(map(len, texts)) <= 200


def test_an_edit_leaves_the_other_sections_chunks_as_they_were():
    def chunks(html):
        return {chunk["chunk_id"]: chunk["text"] for chunk in read(html)[1]}

    before = chunks("<h1>A</h1><p>a<h2>B</h2><p>b<h2>C</h2><p>c<h2>C</h2><p>d")
    after = chunks("<h1>A</h1><p>a<h2>New</h2><p>n<h2>B</h2><p>b!<h2>C</h2><p>c<h2>C</h2><p>d")
    assert len(before) == 4
    assert before.keys() < after.keys()
    assert [after[key] for key in before if after[key] != before[key]] == ["## B\n\nb!"]


def test_entries_of_a_reference_start_chunks_that_link_to_them():
    def entry(name, inner=""):
        return f'<dl><dt class="sig" id="{name}">{name}()</dt><dd><p>About {name}.{inner}</dd></dl>'

    html = f'<section id="io"><h1>IO</h1><p>Intro.{entry("File", entry("read"))}<p>After.</section>'
    assert [(chunk["heading"], chunk["anchor"], chunk["text"]) for chunk in read(html)[1]] == [
        ("IO", "io", "# IO\n\nIntro."),
        ("IO > File()", "File", "`File()`\n\nAbout File."),
        ("IO > File() > read()", "read", "`read()`\n\nAbout read."),
        ("IO", "io", "After."),
    ]


def test_chunks_hold_no_addresses_and_no_index():
    index = "".join(f"<li><a href=/{n}>Chapter {n}</a>" for n in range(12))
    document, chunks = read(
        f"<h1>A</h1><p>See <a href=/b><code>b[0]</code></a>, <code>[c](http://d)</code>."
        f"<h2>Contents</h2><ul>{index}</ul>"
    )
    assert "[Chapter 11](https://a.example/11)" in document["markdown"]
    assert [chunk["text"] for chunk in chunks] == ["# A\n\nSee `b[0]`, `[c](http://d)`."]


def test_the_user_can_pick_drop_and_unlink():
    html = "<h1>A</h1><p>a<div id=own><nav>b <a href=/c>c</a></nav><p class=x>d<p>e</div>"
    assert read(html, css="#own", drop=[".x"], links=False)[0]["markdown"] == "# A\n\nb c\n\ne"
    assert read(html, css="#none")[0]["markdown"] == read(html)[0]["markdown"]


def test_a_document_carries_its_date_author_and_description():
    head = '<meta name=description content="On tides."><h1>Tides</h1>'
    document = read(f"{head}<p class=byline>By Ann Lee, 3 May 2024<p>The sea comes in.")[0]
    assert (document["published"], document["author"]) == (date(2024, 5, 3), "Ann Lee")
    assert document["description"] == "On tides."


def test_neither_a_members_date_nor_a_rebuilds_is_the_publication():
    post = "<h1>Tides</h1><p>Joined: 4 July 2012<p>11 September 2024<p>The sea comes in."
    assert read(post)[0]["published"] == date(2024, 9, 11)
    rebuilt = '<meta property="article:published_time" content="2025-06-24">'
    assert read(rebuilt + post)[0]["published"] == date(2024, 9, 11)


def test_a_pictures_description_does_not_join_the_words_beside_it():
    chunks = read("<p>See 12<img src=a.png alt='3 bars'>here (<img src=b.png alt=map>).")[1]
    assert chunks[0]["text"] == "See 12 3 bars here (map)."
