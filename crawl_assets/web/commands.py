"""The words with which sites name an action, and those that mark a page about one."""

import re
import unicodedata
from enum import IntEnum
from functools import cache, lru_cache
from typing import NamedTuple

MAX_NAME_CHARS = 60
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_WORD = re.compile(r"[^\W_]+")


def words_of(text: str) -> list[str]:
    """In lower case and without accents, since a URL often leaves them out."""
    spaced = (text if text.islower() else _HUMP.sub(" ", text)).casefold()
    if not spaced.isascii():
        letters = unicodedata.normalize("NFKD", spaced)
        spaced = "".join(c for c in letters if not unicodedata.combining(c))
    return _WORD.findall(spaced)


def vocabulary(*lines: str) -> frozenset[str]:
    return frozenset("".join(words_of(word)) for line in lines for word in line.split())


def _any_of(words: frozenset[str]) -> str:
    return f"(?:{'|'.join(sorted(words, key=lambda word: (-len(word), word)))})"


class Force(IntEnum):
    """How surely a verb asks for a change."""

    WEAK = 1  # as often the name of a form or a listing: archive, follow, reset
    NOUN = 2  # also a subject: spam, vote
    STRONG = 3


STRONG_VERBS = vocabulary(
    "delete del remove destroy erase purge undelete untrash unspam unsubscribe unsub upvote",
    "downvote unvote unlike unfollow unwatch unfriend unfavorite approve unapprove disapprove",
    "unpublish deactivate uninstall revoke rollback unban markread markallread markasread",
    "markallasread markspam markasspam reportspam movetotrash emptytrash markpatrolled",
    "löschen loeschen entfernen abbestellen austragen indenpapierkorb",  # de
    "supprimer suppr effacer retirer désabonner désinscrire mettreàlacorbeille",  # fr
    "eliminar borrar quitar desuscribir desuscribirse darsedebaja cancelarsuscripción",  # es
    "elimina eliminare cancella cancellare rimuovi disiscriviti annullaiscrizione",  # it
    "excluir apagar remover deletar descadastrar cancelarinscrição",  # pt
    "verwijder verwijderen uitschrijven radera tabort avprenumerera slet slett fjern",  # nl, sv, da
    "usuń skasuj wypiszsię smazat odstranit vymazať törlés șterge poista sil kaldır hapus xóa",
    "удалить удали отписаться видалити відписатися изтрий διαγραφή حذف מחק ลบ",
    "削除 削除する 配信停止 删除 刪除 移除 退订 取消订阅 삭제 삭제하기 구독취소",
    "indenwarenkorb ajouteraupanier añadiralcarrito agregaralcarrito añadiralacesta",
    "aggiungialcarrello adicionaraocarrinho inwinkelwagen toevoegenaanwinkelwagen",
    "läggivarukorg läggivarukorgen dodajdokoszyka dokoszyka dokošíku sepeteekle вкорзину",
    "добавитьвкорзину カートに入れる カートに追加 加入购物车 加入購物車 장바구니담기",
)
_NOUNS = vocabulary(
    "trash spam vote like dislike ban abstimmen voter votar vota stemmen głosuj голосовать 投票"
)
_WEAK = vocabulary(
    "add save update set move copy duplicate clone publish archive restore revert undo reset clear",
    "empty flush cancel close reopen accept reject decline confirm enable disable activate install",
    "toggle lock unlock block unblock hide unhide pin unpin mark flag follow watch subscribe join",
    "leave rate star favorite favourite bookmark send resend run buy",
)
# As the value of `action=`, these are hardly ever a form or a listing.
SURE_ACTIONS = vocabulary(
    "publish restore revert flush reject decline enable disable activate toggle lock unlock",
    "unblock pin unpin watch subscribe follow duplicate cancel accept clear empty",
)
BASKETS = vocabulary(
    "cart basket bag trolley wishlist favorites favourites compare watchlist shoppingcart",
    "warenkorb merkzettel panier carrito cesta carrello carrinho winkelwagen varukorg koszyk",
)
_BASKET_VERBS = vocabulary(
    "add update change clear empty remove delete put ajouter ajout vider añadir agregar vaciar",
    "hinzufügen leeren aggiungi adicionar toevoegen dodaj",
)
_THINGS = BASKETS | vocabulary(
    "post comment item product user account profile message msg thread topic reply file photo",
    "image entry record row page node article order address note task member attachment id",
    "newsletter subscription notification cache cookie",
    "beitrag kommentar konto eintrag commentaire compte",
    "comentario cuenta entrada commento conta bericht reactie запись комментарий",
)
_FILLERS = vocabulary(
    "do this all my me from to as now up down permanently selected bulk ajax admin confirm",
    "le ce cet el este il questo se endgültig définitivement permanentemente",
)
READS = vocabulary("view list show read get search browse display results help index")

_VERBS = {
    verb: force
    for force, verbs in zip(Force, (_WEAK, _NOUNS, STRONG_VERBS), strict=True)
    for verb in verbs
}
_EXTRA = rf"(?:{_any_of(_FILLERS)}|({_any_of(_THINGS)}s?))"
# These two are compiled at first use, since `crawl run` would wait for it at its start.
_COMMAND = rf"{_EXTRA}{{0,2}}?({_any_of(frozenset(_VERBS))}){_EXTRA}{{0,3}}"
_BASKET, _BASKET_VERB = _any_of(BASKETS), _any_of(_BASKET_VERBS)
_SHOPPING = (
    rf"(?:ajax)?(?:{_BASKET_VERB}(?:item|product)?(?:to|2|from|in)?(?:my)?{_BASKET}"
    rf"|{_BASKET}{_BASKET_VERB})(?:item|product|id)?"
)
_compiled = cache(re.compile)


class Command(NamedTuple):
    force: Force
    has_object: bool  # "delete account", which is as likely the title of a help page


@lru_cache(maxsize=8192)
def _command(name: str) -> Command | None:
    letters = "".join(words_of(name))
    if force := _VERBS.get(letters):
        return Command(force, False)
    if _compiled(_SHOPPING).fullmatch(letters):
        return Command(Force.STRONG, False)
    match = _compiled(_COMMAND).fullmatch(letters)
    return Command(_VERBS[match[2]], bool(match[1] or match[3])) if match else None


def command_in(name: str) -> Command | None:
    """What a name asks for, if it is a command and nothing else: `deleteComment`, `In den …`."""
    is_slug = len(name) > MAX_NAME_CHARS or name.count("-") > 3 or name.isdigit()
    return None if is_slug else _command(name)


def is_basket_verb(name: str) -> bool:
    verb, *rest = words_of(name[:MAX_NAME_CHARS]) or [""]
    return verb in _BASKET_VERBS and _THINGS.issuperset(rest)
