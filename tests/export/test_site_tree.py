from crawl_assets.export.formats.site_tree import SiteTree


def test_files_follow_the_sites_folders_and_llms_txt_lists_them(crawler, serve):
    site = serve(
        {
            "/": "<meta name=description content='On canals.'><h1>Mill</h1><a href=/d/a.html>A</a>",
            "/d/a.html": "<h1>Locks [1]</h1><p>They lift boats.",
        }
    )
    export = {"format": "markdown", "to": "out", "options": {"layout": "site", "llms_txt": True}}
    crawler.run(site.url(), documents=True, exports=[export])
    out, host = crawler.folder / "out", site.url().split("/")[2].replace(":", "-")
    assert (out / host / "d/a.md").read_text().endswith("They lift boats.\n")
    assert (out / "llms.txt").read_text() == (
        f"# Mill\n\n> On canals.\n\n## {host}\n\n- [Mill]({host}/index.md): On canals.\n\n"
        f"## {host}/d\n\n- [Locks \\[1\\]]({host}/d/a.md)\n"
    )
    assert "They lift boats." in (out / "llms-full.txt").read_text()


def test_no_url_leaves_the_folder_or_takes_anothers_name():
    tree = SiteTree()
    paths = ["a", "A", "a.html", "a?b", "a.md/b", "%2e%2e/%2e%2e%2fx", "con", "é" * 300]
    stems = [tree.stem(f"http://a.example/{path}") for path in paths]
    assert len({str(stem).casefold() for stem in stems}) == len(paths)
    assert (str(stems[4]), str(stems[5])) == ("a.example/a-md/b", "a.example/-/x")
    assert all(len(part.encode()) < 120 for stem in stems for part in stem.parts)
