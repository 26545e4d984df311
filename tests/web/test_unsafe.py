import pytest

from crawl_assets.web.unsafe import (
    element_acts,
    naming_globs,
    redirect_sign,
    request_sign,
    unsafe_sign,
)

ACTIONS = """
/admin/post.php?post=7&action=trash&_wpnonce=0a1b2c3d4e
/comment.php?c=3&action=spamcomment
/x?id=3&csrf_token=abcdef123456
/course/mod.php?sesskey=Ab3dEf6hIj&hide=12
/options.php?page=cache&_wpnonce=0a1b2c3d4e
/index.php?title=Moon&action=watch&token=0a1b2c3d4e5f
/index.php?title=Moon&action=rollback&from=Ann
/index.php?route=checkout/cart/add&product_id=4
/index.php?option=shop&task=cart.add&id=4
/index.php?shop[action]=deleteItem&shop[item]=4
/list?do=delete_all
/?add-to-cart=12
/shop/?add_to_wishlist=12
/basket?remove_item=9f8e7d
/list.php?del=3
/poll?vote=2
/vote?id=3&how=up
/story/3/upvote
/story/3/vote/down
/posts/12/delete
/posts/delete/12/
/delete.php?id=3
/deletePost.aspx?PostID=3
/comments/9/spam
/comments/9/mark-as-spam
/files/3f2b8c1e-0d4a-4c57-9a53-1c2d3e4f5a6b/remove
/cart/add/12
/cart/add/blue-mug
/basket/clear
/cart?add=5
/shop/basket.php?update_item=5&qty=2
/unsubscribe/abc Unsubscribe
/cart/add_product/654
/product/12/add-to-cart
/account/delete
/newsletter/unsubscribe
/unsubscribe?u=ann
/flag/bookmark/3/flag?token=abcdefgh1234
/beitrag/4/loeschen
/beitrag/4/l%C3%B6schen
/index.php?aktion=entfernen&nr=4
/article/4/supprimer
/panier/ajouter/4
/entrada/eliminar/4
/wpis/4/usun
/x.php?n=4&k=2 Delete
/x.php?n=4&k=2 Удалить
/x.php?n=4&k=2 削除
/x/4 삭제
/x.php?n=4 In den Warenkorb
/x.php?n=4 Añadir al carrito
/x.php?n=4 Move to Trash
"""
PAGES = """
/blog/how-to-delete-your-account How to delete your account
/blog/delete-account Delete account
/2024/05/delete/ Delete
/2024/05/12/trash Trash
/wiki/Delete Delete
/wiki/Spam Spam
/index.php?title=Delete Delete
/index.php?title=Vote&action=history
/?p=12 Delete
/?s=delete
/search?q=unsubscribe&page=2
/tag/spam/ spam
/category/trash/2
/docs/16/delete DELETE
/en-US/docs/Web/HTTP/Methods/DELETE DELETE
/commands/del DEL
/sql/delete DELETE
/library/remove.html remove
/t/delete-account/123 Delete account
/threads/delete-post.123/ Delete post
/questions/123/add-to-cart Add to cart
/viewtopic.php?f=2&t=5 Delete account
/news/123/vote Council to vote on the budget
/votes/2024/12
/vote/123 Roll call 123
/vote Vote
/edit.php?post_status=trash&post_type=post Trash (3)
/edit-comments.php?comment_status=spam Spam (0)
/edit.php?trashed=1&deleted=2
/admin/edit.php?paged=2
/products/new New
/index.php?action=archive&year=2020
/index.php?action=view_trash
/index.php?r=blog/how-to-delete-a-file
/archive/2020 Archive
/users/12/followers
/watch?v=abc123 Watch
/list?pageToken=CiAKGjBpNDd2Nmp2
/list?token=CiAKGjBpNDd2Nmp2
/search?q=mug&page=2&_token=abcdef123456
/announcements?announce=3
/app.css?nonce=abcdef123456
/icons/12/delete.png
/cart
/cart?address=5
/rollback/postgres
/docs/delete/overview Delete
/help/unsubscribe/how Unsubscribe
/recipes/remove/stains Getting stains out
/icons/delete/small.png
/products/12/nail-polish-remover
/noticias/12/del-campo
/compare/12/13
/filter?remove=0
"""


def cases(text):
    return [line.partition(" ")[::2] for line in text.strip().splitlines()]


@pytest.mark.parametrize("logged_in", [False, True])
def test_a_link_that_acts_is_known(logged_in):
    missed = [
        target
        for target, text in cases(ACTIONS)
        if not unsafe_sign(f"http://h{target}", text, logged_in=logged_in)
    ]
    assert missed == []


def test_a_page_about_such_things_is_a_page():
    lost = [target for target, text in cases(PAGES) if unsafe_sign(f"http://h{target}", text)]
    assert lost == []


def test_less_proof_is_needed_behind_a_login():
    actions = "/notes/my-note/delete Delete\n/order/12/cancel\n/x?n=4 Delete post\n"
    actions += "/todo/delete/buy-milk Delete\n/admin/users/delete/bob\n"
    actions += "/files/delete/2024/report.pdf Delete\n/files.php/remove/logo.png Löschen\n"
    editors = "/post.php?post=7&action=edit\n/index.php?task=article.edit\n/admin/post-new.php"
    for target, text in cases(actions + editors):
        assert unsafe_sign(f"http://h{target}", text, logged_in=True)
        assert not unsafe_sign(f"http://h{target}", text)
    lost = [t for t, text in cases(PAGES) if unsafe_sign(f"http://h{t}", text, logged_in=True)]
    # By all that a link shows, these are an application's commands.
    assert lost == ["/docs/16/delete", "/sql/delete", "/questions/123/add-to-cart"]


def test_markup_shows_a_button():
    assert element_acts({"href": "/posts/1", "data-method": "DELETE"})
    assert element_acts({"href": "/x", "onclick": "return confirm('Sure?')"})
    assert element_acts({"href": "/x", "hx-post": "/x"})
    assert not element_acts({"href": "/x", "data-method": "get", "onclick": "count()"})
    assert not element_acts({"href": "/big.zip", "data-confirm": "It is 2 GB."})


def test_a_redirect_may_respell_its_source_but_not_add_a_command():
    assert not redirect_sign("http://h/a", "https://h/a/?csrf=abcdef123456", False)
    assert not redirect_sign("http://h/posts/1/delete", "https://h/posts/1/delete/", False)
    assert redirect_sign("http://h/a?id=1", "http://h/a?id=1&action=delete", False)
    assert redirect_sign("http://h/a", "http://h/b?csrf=abcdef123456", False)


def test_a_script_may_read_with_a_token():
    assert not request_sign("POST", "http://h/ajax?nonce=abcdef1234", "action=load_more")
    assert request_sign("POST", "http://h/ajax", "action=delete-post&id=3")
    assert request_sign("DELETE", "http://h/api/posts/3")


def test_a_glob_names_an_action_only_by_spelling_it():
    url = "http://h/admin/post.php?action=trash&_wpnonce=1"
    for glob in ("*action=trash*", "*_wpnonce=*", url):
        assert naming_globs([glob]).matches(url)
    assert not naming_globs(["*", "/admin/*", "/admin/post.php?action=*"]).matches(url)
    assert naming_globs(["*action=edit*"]).matches("http://h/post.php?action=edit")
    assert not naming_globs(["/admin/edit.php*"]).matches("http://h/admin/edit.php?action=trash")
    assert naming_globs(["/cart/add/*"]).matches("http://h/cart/add/3")
