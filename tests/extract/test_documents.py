from crawl_assets.extract.chunks import MAX_CHUNK_CHARACTERS
from crawl_assets.extract.documents import read_document
from crawl_assets.extract.page import Page


def read(html, url="https://a.example/"):
    return read_document(Page(url, f"<html lang=en><main>{html}</main>".encode()))


def long_chunks(html):
    texts = [chunk["text"] for chunk in read(f"<h1>A</h1>{html}")[1]]
    assert len(texts) > 1
    assert max(map(len, texts)) <= MAX_CHUNK_CHARACTERS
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
    assert read("<img src=a.png>") is None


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
