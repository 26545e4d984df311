# This site has almost none, so the job says where the names are and how they are related.
name: courier
start: [http://127.0.0.1:8002/]
fetch: {delay: 20ms}

items:
  story:
    match: ["/story-*"]
    fields:
      title: h1
      author: {css: .byline b, type: entity, entity: person}
      place: {css: .dateline, type: entity, entity: place}
      text: {css: article p, join: "\n"}
      quoted:
        css: blockquote
        many: true
        fields:
          speaker: {css: .who, type: entity, entity: person}
          employer: {css: .firm, type: entity, entity: organization}
    relations:
      - {subject: url, predicate: author, object: author}
      - {subject: quoted.speaker, predicate: worksFor, object: quoted.employer}
