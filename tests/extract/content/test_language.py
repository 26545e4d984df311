import pytest

from crawl_assets.extract.content import language_of
from crawl_assets.extract.page import Page

TEXTS = {
    "en": "The boats are back in the harbour, and it is said that the quay will be open for all.",
    "de": "Die Boote sind wieder im Hafen, und es ist nicht klar, ob sich das auch für die Stadt "
    "und den Kai mit der Zeit lohnt.",
    "fr": "Les bateaux sont dans le port, et il est dit que le quai sera ouvert pour les pêcheurs.",
    "es": "Los barcos están en el puerto y se dice que el muelle abrirá para los pescadores.",
    "ca": "Els vaixells han tornat al port, i es diu que el moll obrirà per a tots els pescadors.",
    "sr": "Бродови су се вратили у луку, а кажу да ће кеј бити отворен за све рибаре.",
    "ru": "Лодки вернулись в порт, и это значит, что причал был открыт для всех из города.",
    "ja": "船は港に戻り、岸壁は冬の終わりまでに修理されるそうです。",
    "zh": "船只已经回到港口，码头将在冬季结束之前修好。",
    "ko": "배들이 항구로 돌아왔고 부두는 겨울이 끝나기 전에 수리될 예정입니다.",
}


def language(html, headers=()):
    return language_of(Page("https://a.example/", html.encode(), headers=list(headers)))


@pytest.mark.parametrize("code", TEXTS)
def test_an_undeclared_language_is_detected(code):
    assert language(f"<p>{TEXTS[code]}") == code


def test_a_declaration_gives_its_primary_code():
    assert language('<html lang="PT_br"><p>Oi') == "pt"
    assert language('<meta property="og:locale" content="fr_FR"><p>Salut') == "fr"
    assert language("<p>Hoi", [("content-language", "nl-BE")]) == "nl"


@pytest.mark.parametrize("code", ["de", "ja"])
def test_text_overrules_a_declaration_that_it_plainly_contradicts(code):
    assert language(f'<html lang="en"><p>{TEXTS[code]}') == code


def test_a_declared_language_is_not_taken_for_its_larger_relative():
    assert language(f'<html lang="gl"><p>{TEXTS["es"] * 3}') == "gl"


def test_too_little_evidence_gives_none():
    assert language('<html lang="{{ lang }}"><p>404') is None
