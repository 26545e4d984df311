# A documentation site as a searchable Markdown corpus. README.md says how to run it.
name: docs
start: [http://127.0.0.1:8000/]

scope:
  # Indexes, search forms and page sources hold every word, and answer nothing.
  exclude: ["*/bookindex.html", "*/genindex*", "*/search.html*", "*/_sources/*"]

fetch:
  delay: 0 # the site is our own; for another's, remove these two lines
  per_host: 4

search: true # keeps each page as Markdown, ranks it by its links, and indexes it

exports:
  - {format: markdown, to: out/corpus}
