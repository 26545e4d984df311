import pytest

from crawl_assets.web.logout import is_logout_link


@pytest.mark.parametrize(
    "target",
    [
        *("/logout", "/users/sign_out", "/Account/LogOff", "/sign-out/", "/log_off.php?x=1"),
        *("/wp-login.php?action=logout&n=1", "/?logout", "/abmelden", "/doLogout.do", "/logout/7f"),
        *("/?route=account/logout", "/?task=user.logout", "/d%C3%A9connexion"),
        *("/wiki/Special:UserLogout", "/src/signout.php", "/index.php?title=Special:UserLogout"),
    ],
)
def test_logout_url_is_recognised(target):
    assert is_logout_link("http://a.example" + target)


@pytest.mark.parametrize(
    "target",
    [
        *("/blog/outdoors", "/blog-out", "/catalog-outlet", "/design-office", "/login"),
        *("/blog/how-to-log-out", "/logging-out", "/search?q=logout", "/tags/logout"),
        *("/login?next=/logout", "/?logout=0", "/icons/logout.svg", "/logout-best-practices"),
        "/wiki/Logout",
    ],
)
def test_url_that_only_mentions_logout_is_followed(target):
    assert not is_logout_link("http://logout.example" + target)


def test_link_text_counts_only_when_it_is_the_command():
    for text in ("Log out", " Sign Out (ann) →", "Se déconnecter", "ログアウト"):
        assert is_logout_link("http://a.example/x", text)
    for text in ("How to log out", "Logout best practices", "Sign up", ""):
        assert not is_logout_link("http://a.example/x", text)
