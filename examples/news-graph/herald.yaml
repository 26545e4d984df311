# This site has schema.org data, so the job needs no selector.
name: herald
start: [http://127.0.0.1:8001/]
fetch: {delay: 20ms} # the site is our own; the default is 1s

graph: true
items:
  article: {template: article}
