name: news
start: [http://127.0.0.1:8000/news/]
scope: {include: ["/news/*"]}
fetch: {delay: 20ms} # the site is our own; the default is 1s

documents: true
