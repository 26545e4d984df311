"""Answers that stand in for a page: bot checks, and not-found, maintenance and sign-in pages.

Each must have little text of its own, so a page that only talks of these things is still a page.
Words decide little. What has none of them is found by comparing crawls, in `tables.verdicts`.
"""

import re
from collections.abc import Collection
from functools import cache

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawl_assets.web.page_text import own_part, words_of

STAND_INS = ("challenge", "maintenance", "sign_in", "empty", "soft_404")
MAX_CHARS = 600  # of its own text
MAX_BARE_LINKS = 3  # a wall in front of a site has none of the site's links

_NOT_FOUND = """
    (the |this |that )?((page|file|product|item|article|post|topic|content|document|resource) )?
    (was |is )?(not found|does(n't| not) exist( yet)?|(can't|cannot|could(n't| not)) be found)
    |we (can't|cannot|could(n't| not)) find (that|this|the) page|no such page
    |(seite )?nicht gefunden|page (introuvable|non trouvée)|p[aá]gina n[oã]o? encontrada
    |pagina non trovata|pagina niet gevonden|nie znaleziono strony|sidan hittades inte
    |страница не найдена|sayfa bulunamadı|ページが見つかりません(でした)?|页面(未找到|不存在)
    |找不到(页面|網頁)|페이지를 찾을 수 없습니다|الصفحة غير موجودة"""
_MAINTENANCE = """
    ((the |this |our )?(web)?site )?(is )?(currently |temporarily )?
    ((down|closed|offline) for|under|undergoing) (scheduled )?maintenance|maintenance mode
    |we('ll| will) be (right )?back( soon| shortly)?|(service |site )?temporarily unavailable
    |service unavailable|wartungsmodus|(site )?en maintenance|(sitio )?en mantenimiento
    |(sito )?in manutenzione|(site )?em manutenção
    |メンテナンス中(です)?|(网站|系统)维护中|점검 중"""
_SIGN_IN = """
    (please )?((log|sign)[ -]?(in|on))( required| to .{1,30})?|(your )?session (has )?expired
    |anmeld(en|ung)|einloggen|se connecter|connexion|iniciar sesi[oó]n|acced(i|er)
    |entrar|inloggen|zaloguj się|вход|войти|ログイン|登录|登入|로그인|تسجيل الدخول"""
_CHECKING = """
    just a moment|one moment|one more step|please wait|attention required|access denied
    |(security|bot|robot|browser|human) (check|verification)|checking your browser( before .*)?
    |are you (a )?(human|robot)|(please )?(verify|verifying|confirm)( that)? you are (a )?human
    |captcha|pardon our interruption"""
_ASKS_FOR_PROOF = """
    (verify|verifying|confirm|prove|sure|check)( that)? you('re| are) (a |not a )?(human|robot|bot)
    |are you (a )?(human|robot)|checking your browser|unusual traffic|enable javascript and cookies
    |ein mensch sind|kein roboter|êtes (un )?humain|pas un robot|eres (un )?humano|no eres un robot
    |вы не робот|ロボットではない|人間であること|人机验证|您是真人|로봇이 아"""
_FILLER = "oops|whoops|sorry|error|(http |error |fehler |erreur )?(40[34]|410|503)( error)?"


@cache
def _pattern(alternatives: str) -> re.Pattern[str]:
    return re.compile(re.sub(r"\n\s*", "", alternatives))


_HEADINGS = {
    "soft_404": f"((error |http )?404 )?({_NOT_FOUND})( \\(?404\\)?)?|(error )?404",
    "maintenance": _MAINTENANCE,
    "sign_in": _SIGN_IN,
    "challenge": _CHECKING,
}
_PARTS = re.compile(r"\s[-–—/]\s|[|:·•»!?,.…。！]+")
_NUMBER = re.compile(r"\d")
_PRICE = re.compile(r"\d[.,]\d\d\b|[$€£¥]")
_MACHINERY = """
    div[class*=captcha i], div[id*=captcha i], form[action*=captcha i], script[src*=captcha i],
    script[src*=challenge i], iframe[src*=captcha i], iframe[src*=challenge i]"""
_OTHER_FIELDS = """
    textarea, select, input:not([type]), input[type=text], input[type=email], script[type$=json]"""
# A body this large is not looked at for machinery alone.
_SMALL_BYTES = 32 * 2**10


def _parts(heading: str) -> list[str]:
    parts = _PARTS.split(heading[:200].lower().replace("’", "'"))
    return [part for part in map(str.strip, parts) if part]


def _named(parts: Collection[str]) -> set[str]:
    return {name for name, words in _HEADINGS.items() if any(map(_pattern(words).fullmatch, parts))}


def has_machinery_words(body: bytes) -> bool:
    return len(body) < _SMALL_BYTES and (b"aptcha" in body or b"hallenge" in body)


def _headings(tree: LexborHTMLParser) -> tuple[list[str], set[str]]:
    """The parts of its title, and the stand-ins that those or its headings name."""
    title = _parts(words_of(tree.css_first("title")))
    headings = (part for h1 in tree.tags("h1")[:2] for part in _parts(words_of(h1)))
    return title, _named({*title, *headings})


def may_be_short(text: str) -> bool:
    """By its start alone, which rules out most pages."""
    start = text[: 2 * MAX_CHARS].encode("latin-1", "replace")  # a byte for each character
    return len(start.translate(None, b" \t\r\n\f\xa0")) <= MAX_CHARS


def may_stand_in(tree: LexborHTMLParser, body: bytes) -> bool:
    """A quick look, which spares most pages a second parse. The tree may have lost its frame."""
    asks_password = b"password" in body and tree.css_first("input[type=password]") is not None
    return asks_password or has_machinery_words(body) or bool(_headings(tree)[1])


def stand_in(whole: LexborHTMLParser) -> str | None:
    """`challenge`, `soft_404`, `maintenance` or `sign_in`. None for a page. It spoils the tree."""
    title, named = _headings(whole)
    links, is_driven = len(whole.css("a[href]")), whole.css_first("script, meta[http-equiv], form")
    machinery, has_fields = whole.css_first(_MACHINERY), whole.css_first(_OTHER_FIELDS)
    own = own_part(whole)
    text = words_of(own).lower().replace("’", "'")
    if own is None or len(text) > MAX_CHARS:
        return None
    # Its own heading must say nothing else. A title also holds the site's name.
    heading = _parts(words_of(own.css_first("h1") or own.css_first("h2")))
    is_plain = all(_pattern(_FILLER).fullmatch(part) or _named([part]) for part in heading)
    said = _named(heading if heading else title) if is_plain else set()
    if own.css_first("input[type=password]"):
        return "sign_in" if "sign_in" in said or _is_only_a_form(own) else None
    if _PRICE.search(text):
        return None
    asks = _pattern(_ASKS_FOR_PROOF).search(text)
    if "challenge" in said and asks:
        return "challenge"
    if links <= MAX_BARE_LINKS and not has_fields:
        is_titled = "challenge" in named
        if (machinery and (asks or is_titled or not links)) or (is_driven and asks and is_titled):
            return "challenge"
    if "maintenance" in said:
        return "maintenance"
    # The number means the same in any language.
    is_numbered = "404" in heading[:1] + title[:1] and not _NUMBER.search(text.replace("404", ""))
    return "soft_404" if "soft_404" in said or (is_numbered and len(text) < MAX_CHARS / 3) else None


def _is_only_a_form(own: LexborNode) -> bool:
    if own.css_first("textarea") or len(own.css("input[type=password]")) > 1:
        return False
    own.strip_tags(["form", "h1", "h2", "a"])
    rest = words_of(own)
    return len(rest) < MAX_CHARS / 10 and not _NUMBER.search(rest)
