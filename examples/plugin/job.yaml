name: signed
start: [https://example.com/]
fetch:
  hooks:
    - sign: {key: !secret example}
items:
  page:
    fields:
      title: h1
      slug: {css: h1, transform: {slug: {separator: _}}}
    pipeline:
      - word_count: {of: title, at_least: 2}
exports:
  - {item: page, format: lines, to: out/slugs.txt, options: {column: slug}}
