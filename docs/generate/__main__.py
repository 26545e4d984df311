from docs.generate.pages import FILES, FOLDER, text_of

for name in FILES:
    (FOLDER / name).write_text(text_of(name), "utf-8")
