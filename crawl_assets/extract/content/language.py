"""A page's language: what it declares, checked against its script and commonest words."""

import re
import unicodedata
from collections import Counter
from functools import lru_cache

from crawl_assets.extract.content.main import main_content
from crawl_assets.extract.page import Page

SAMPLE_CHARACTERS = 2000

_COMMON_WORDS = {
    "en": "the and of to is that with for was are this it on have from which you be by not in a",
    "de": "der die und das ist nicht mit den von zu ein eine für auf dem sich auch im es in des",
    "fr": "le la les des et est une dans que pour qui sur pas au du de un en ce avec il à",
    "es": "el la los las que y en de por una con para es del se un su al como más no a",
    "pt": "o a os as que e em de do da não uma com para é um no na se por mais dos",
    "it": "il la che di e per non una con del della è un sono le gli nel si in a da anche",
    "nl": "de het een en van is dat niet op te zijn voor met ook aan er in die wordt naar",
    "sv": "och att det som är en på för med av inte den till har om ett jag i de från",
    "da": "og at det som er en på for med af ikke den til har om et jeg i de fra blev efter",
    "no": "og å det som er en på for med av ikke den til har om et jeg i de fra ble etter",
    "fi": "ja on ei että se oli hän mutta myös kun ovat tai joka niin kuin sen ole mukaan",
    "pl": "i w nie się na z że do jest to jak po przez dla od oraz ale są czy o",
    "cs": "a se na je že v s pro jako ale to do jsou by od které který také nebo z o",
    "sk": "a sa na je že v s pre ako ale to do sú by od ktoré ktorý aj alebo z o",
    "ro": "și şi în de la cu pe că nu este un o din pentru care mai se sunt a au",
    "hu": "a az és hogy nem is egy van meg de csak volt már ez mint még vagy szerint",
    "tr": "ve bir bu için ile da de çok olarak daha gibi olan en ama kadar sonra ise",
    "id": "yang dan di ini dengan untuk dari tidak itu dalam pada akan ke adalah juga ada",
    "vi": "và của là có không được trong cho những các một với người này đã để",
    "ru": "и в не на что с это как по из к он но для от был или также его",
    "uk": "і в не на що з це як та до у він але для від був або також його",
    "bg": "и в не на че с това като по от да се за е са ще си към",
    "ar": "في من على أن إلى عن مع هذا التي الذي كان هذه ما لا",
    "fa": "و در به از که این را با است برای آن یک می شده",
    "hi": "के है में की और से का को पर यह हैं ने भी नहीं",
}
_WORDS = {code: frozenset(words.split()) for code, words in _COMMON_WORDS.items()}
_ANY_WORD = frozenset().union(*_WORDS.values())
# By the first word of a letter's Unicode name: the likeliest language, then others written so.
_SCRIPTS = {
    "CJK": ("zh", "ja", "yue"),
    "HIRAGANA": ("ja",),
    "HANGUL": ("ko",),
    "THAI": ("th",),
    "GREEK": ("el",),
    "HEBREW": ("he", "yi"),
    "BENGALI": ("bn", "as"),
    "TAMIL": ("ta",),
    "TELUGU": ("te",),
    "GEORGIAN": ("ka",),
    "ARMENIAN": ("hy",),
}
_ALIASES = {
    "nb": "no", "nn": "no", "iw": "he", "in": "id", "jp": "ja", "cn": "zh", "eng": "en",
    "deu": "de", "ger": "de", "fra": "fr", "fre": "fr", "spa": "es",
}  # fmt: skip
_TAG = re.compile(r"\s*([a-z]{2,3})(?:[-_][\w-]*)?\s*", re.I)
_SEPARATORS = re.compile(r"[\s,.;:!?()\"“”«»।،]+")


def language_of(page: Page) -> str | None:
    """A primary language code such as `en`, or None if neither page nor text tells."""
    declared = _declared(page)
    sample = main_content(page).text[:SAMPLE_CHARACTERS].lower()
    if by_script := _by_script(sample):
        return declared if declared in by_script else by_script[0]
    counts = Counter(word for word in _SEPARATORS.split(sample) if word in _ANY_WORD)
    # A word counts three times at most, so that a repeated label or variable proves nothing.
    scores = {
        code: sum(min(counts[word], 3) for word in words & counts.keys())
        for code, words in _WORDS.items()
    }
    best, second = sorted(scores, key=scores.__getitem__, reverse=True)[:2]
    if declared is None:
        return best if scores[best] >= 3 and scores[best] > scores[second] else None
    if declared in scores and scores[best] >= 8 and scores[best] > 2.5 * scores[declared]:
        return best
    return declared


def _declared(page: Page) -> str | None:
    root = page.tree.root
    values = [root.attributes.get(name) for name in ("lang", "xml:lang")] if root else []
    if not any(values):
        query = 'meta[http-equiv="content-language" i], meta[property="og:locale"]'
        values = [meta.attributes.get("content") for meta in page.tree.css(query)]
    values += [value for name, value in page.headers if name == "content-language"]
    for value in values:
        if (match := _TAG.fullmatch(value or "")) and match[1].lower() not in ("und", "zxx", "mul"):
            return _ALIASES.get(match[1].lower(), match[1].lower())
    return None


def _by_script(sample: str) -> tuple[str, ...]:
    if sample.isascii():
        return ()
    scripts = Counter(map(_script_of, sample[::3]))
    del scripts[""]
    if scripts["HIRAGANA"] * 10 > scripts["CJK"]:
        scripts["HIRAGANA"] += scripts.pop("CJK", 0)
    if scripts.total() < 4:
        return ()
    return _SCRIPTS.get(scripts.most_common(1)[0][0], ())


@lru_cache(maxsize=8192)
def _script_of(character: str) -> str:
    name = unicodedata.name(character, "") if character.isalpha() else ""
    return name.partition(" ")[0].replace("KATAKANA", "HIRAGANA")
