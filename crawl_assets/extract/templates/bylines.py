"""Names out of a byline, without its lead-in, job titles, places and dates."""

import re

MAX_CHARACTERS = 300

LEAD_IN = (
    r"(?:(?:written|posted|published|submitted|authored|reported|story|words|text|article"
    r"|(?:ein )?(?:gast)?(?:beitrag|blog.?beitrag|artikel|kommentar"
    r"|bericht)|(?:ein )?interview|geschrieben"
    r"|verfasst|erstellt|veröffentlicht|gepostet|eingestellt|publiziert|écrit|publié|posté|rédigé"
    r"|escrito|publicado|scritto|pubblicato|geschreven) )?(?:by|von|par|por|door|przez|av|di)\b:?"
)
LABEL = (
    r"(?:authors?|autor(?:in|en|innen|a|e|es|[(/*:]in\)?)?|auteure?|autrice|verfasser(?:in)?"
    r"|text(?:e|o)?(?: (?:und|&|and|\+) (?:fotos?|bilder|photos?))?|tekst|words|redakteur(?:in)?"
    r"|interview|автор|текст|yazar|szerző|责任编辑|作者|记者|記者|撰文|文|著者) ?[:：/|]"
)
_OPENING = re.compile(
    rf"^(?:{LABEL}|(?!di |av ){LEAD_IN}|(?-i:di|av|af|de|da) |(?:about|über) (?:the|den|die) \w+:?"
    r"|(?:view |see )?(?:all|more) (?:posts|articles|stories) (?:by|from)"
    r"|(?:alle |mehr |weitere )(?:beiträge|artikel) von|(?:author|autor(?:in)?|about|über)\b) ?",
    re.I,
)
_ENDING = re.compile(
    r" ?(?:[|•·(\[@»©]|\d{1,4}[./:-] ?\d|(?<= )\d| [-–—] |https?:|\S+@)"
    r"| (?:(?-i:le|el|il)|on|am|in|at|for|für|vom|um|aus|from|under"
    r"|unter|updated|published|posted|last"
    r"|veröffentlicht|aktualisiert|zuletzt|fotos?|photos?|illustration"
    r"|bilder|follow|kommentare?|comments?|on:)\b"
    r"| (?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.? \d| \w+: ",
    re.I,
)
_BETWEEN = re.compile(
    r" ?[,;、，] ?(?:and |und )?| (?:and|und|et|&|with|mit|и|/|\+) |(?<=\w{3})/", re.I
)
_DEGREE = re.compile(r"^(?:(?:dr|prof|mag|dipl|ing|med|rer|nat|phil|mr|mrs|ms)\.[- ]*)+", re.I)
_ROLE = re.compile(
    r"\b(?:editor|writer|reporter|correspondent|contributor|columnist|journalist\w*|producer|ceo"
    r"|director|manager|founder|president|analyst|\w*redakteur\w*|\w*korrespondent\w*|\w*leiter\w*"
    r"|ph\.?d|m\.?d|m\.?sc?|rdn?|mba|(?:mon|tues|wednes|thurs|fri|satur|sun)day|montag|dienstag"
    r"|mittwoch|donnerstag|freitag|samstag|sonntag)\b",
    re.I,
)
_NOBODY = re.compile(
    r"(?:admin\w*|super ?user|webmaster|user|root|authors?"
    r"|autor\w*|unknown|anonym\w*|null|none|name"
    r"|publisher|no author|zuletzt.*|last .*|zvg|undefined|by|von|posted|published"
    r"|share|teilen|follow|e-?mail|home|kontakt|contact|n/a)$",
    re.I,
)
_PARTICLES = {"von", "van", "de", "der", "den", "del", "della", "la", "le", "da", "di", "dos", "zu"}
_PARTICLES |= {"du", "bin", "al", "el", "y", "ten", "ter", "do", "das"}
_SUFFIX = re.compile(r", (?=[JS]r\b|Inc\b|Ltd\b)")


def names_in(byline: str, *, is_declared: bool = False) -> list[str]:
    """The names in a byline. A declared one is trusted to be a name, however unusual."""
    text = " ".join(byline[:MAX_CHARACTERS].split()).strip("-–—|•·/, ")
    if text.startswith(("http", "www.", "{")):
        return []
    for _ in range(2):
        text = _OPENING.sub("", text).lstrip("@: ")
    if ending := _ENDING.search(text, 2):
        text = text[: ending.start()]
    parts = [part.strip(' :-–—/"“”') for part in _BETWEEN.split(_SUFFIX.sub(" ", text))]
    parts = [_DEGREE.sub("", part) for part in parts if part]
    if is_declared and len(parts) == 2 and "," in text and " " not in parts[0] + parts[1]:
        parts = [f"{parts[1]} {parts[0]}"]  # Surname, Forename
    names: list[str] = []
    for part in parts:
        if names and " " in names[0] and (_ROLE.search(part) or not is_personal(part)):
            continue  # a job title, a place or an employer
        if not re.search(r"\b(?:[JS]r|Inc|\w)\.$", part):
            part = part.rstrip(".")
        is_short = len(part) <= 60 and part.count(" ") < (7 if is_declared else 5)
        if is_short and len(part) > 1 and re.search(r"[^\W\d_]", part) and not _NOBODY.match(part):
            names.append(part)
    return list(dict.fromkeys(names))


def is_personal(name: str) -> bool:
    """Whether it is written as a person's full name is."""
    words = [word for word in name.split() if word not in _PARTICLES]
    return 2 <= len(words) <= 4 and all(
        word[0].isalpha() and not word[0].islower() for word in words
    )
