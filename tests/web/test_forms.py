import email

import pytest

from crawl_assets.web.forms import Submission, fill_form, shows_logged_out

URL = "http://a.example/account/login?next=1"
FIELDS = "<input name=user><input type=PASSWORD name=pw>"
VALUES = {"user": "é", "pw": "a&b c"}
TYPED = "user=%C3%A9&pw=a%26b+c"
URLENCODED = "application/x-www-form-urlencoded"


@pytest.mark.parametrize(
    ("controls", "sent"),
    [
        ("<input type=hidden name=csrf value='a&amp;b'><input name=e>", "&csrf=a%26b&e="),
        ("<input type=checkbox name=a checked><input type=checkbox name=b>", "&a=on"),
        ("<input type=radio name=r value=1><input type=radio name=r value=2 checked>", "&r=2"),
        ("<select name=s><option disabled>x<option> y  z </select>", "&s=y+z"),
        ("<select name=s><option>x<option value='' selected>y</select>", "&s="),
        ("<select name=s multiple><option selected>x<option selected>y</select>", "&s=x&s=y"),
        ("<textarea name=t>\na\nb</textarea>", "&t=a%0D%0Ab"),
        ("<input name=a disabled><fieldset disabled><input name=b></fieldset>", ""),
        (
            "<button type=button name=a></button><button name=b value=1></button><button name=c>",
            "&b=1",
        ),
        ("<input type=image name=go>", "&go.x=0&go.y=0"),
        ("<input name=a form=other></form><input name=b form=f><input name=c>", "&b="),
    ],
)
def test_other_controls_are_sent_as_a_browser_would(controls, sent):
    html = f"<form id=f method=POST>{FIELDS}{controls}</form>"
    body = (TYPED + sent).encode()
    assert fill_form(html, URL, VALUES) == Submission("POST", URL, URLENCODED, body)


def test_login_form_is_told_from_search_and_sign_up():
    html = (
        "<form action=/search><input name=q></form>"
        f"<div id=new><form method=post action=/join>{FIELDS}<input type=password name=again>"
        f"</form></div><form method=post action=/in>{FIELDS}</form>"
    )
    assert fill_form(html, URL, VALUES).url == "http://a.example/in"
    assert fill_form(html, URL, VALUES, css="#new").url == "http://a.example/join"


def test_form_between_table_rows_keeps_its_fields():
    html = f"<table><form method=post><input type=hidden name=t value=1><tr><td>{FIELDS}</form>"
    assert fill_form(html, URL, VALUES).body.decode() == "t=1&" + TYPED


def test_selected_form_takes_fields_that_a_script_would_add():
    assert fill_form("<form method=post></form>", URL, VALUES, "form").body.decode() == TYPED


def test_get_form_replaces_the_query_of_its_action():
    html = f"<base href=/d/><form action='in?x=1#f'>{FIELDS}</form>"
    assert fill_form(html, URL, VALUES) == ("GET", f"http://a.example/d/in?{TYPED}", "", b"")


def test_named_button_is_pressed_and_may_redirect_the_form():
    html = (
        f"<form>{FIELDS}<input type=submit name=do value=reset>"
        "<input type=submit name=do value=in formaction=/in formmethod=post></form>"
    )
    sent = fill_form(html, URL, {**VALUES, "do": "in"})
    assert (sent.url, sent.body.decode()) == ("http://a.example/in", TYPED + "&do=in")


@pytest.mark.parametrize("start", ["<meta charset=latin1><form", "<form accept-charset=latin1"])
def test_values_are_sent_in_the_encoding_of_the_page(start):
    assert fill_form(f"{start} method=post>{FIELDS}", URL, VALUES).body.startswith(b"user=%E9&")


def test_multipart_body_can_be_read_back():
    sent = fill_form(f"<form method=post enctype=multipart/form-data>{FIELDS}", URL, VALUES)
    message = email.message_from_bytes(
        f"Content-Type: {sent.content_type}\n\n".encode() + sent.body
    )
    assert {
        part.get_param("name", header="content-disposition"): part.get_payload(decode=True).decode()
        for part in message.get_payload()
    } == VALUES


@pytest.mark.parametrize(
    ("html", "css", "cause"),
    [
        ("<p>", None, "has no form"),
        ("<form><input name=q></form>", None, "no form on the page has a password"),
        ("<form><input name=mail><input type=password name=pw>", None, "'user'.*'mail', 'pw'"),
        (f"<form>{FIELDS}", "#x", "no form on the page matches"),
        (f"<form>{FIELDS}", "[[", "not a valid CSS selector"),
        (f"<form action='javascript:go()'>{FIELDS}", None, "not an http or https URL"),
    ],
)
def test_unusable_page_gives_its_cause(html, css, cause):
    with pytest.raises(ValueError, match=cause):
        fill_form(html, URL, VALUES, css)


def test_only_a_real_password_input_counts():
    assert shows_logged_out(f"<form>{FIELDS}")
    assert not shows_logged_out(f"<p>password<!-- {FIELDS} --><script>'{FIELDS}'</script>")


def test_a_page_that_would_stall_the_parser_is_not_read():
    html = "<form><input type=password name=p></form>" + "<div>" * 30_000
    assert not shows_logged_out(html)
    with pytest.raises(ValueError, match=r"cannot be read \(too_deep\)"):
        fill_form(html, "http://site.test/", {"p": "a"}, None)
