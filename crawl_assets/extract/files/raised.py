"""The converter writes a raised 6 as a plain one, so it is spelt ⁶ in the package first."""

import html
import io
import re
import zipfile

from crawl_assets.extract.notation import shifted

MAX_PACKAGE_BYTES = 256 * 2**20  # unpacked; a larger one goes to the converter as it is
_SIGNS = (b"vertAlign", b"baseline=", b"<sup", b"<sub", b"text-position")
# A run of Word, PowerPoint or Excel, from what raises or lowers it to its text.
_RUN = re.compile(
    r"""(?:vertAlign (?:w:)?val="(?P<named>sup|sub)|baseline="(?P<sign>-?)[1-9])"""
    r"(?:(?!</(?:\w:)?(?:r|p|font|si)>).){0,1000}?<(?:\w:)?t(?: [^>]*)?>(?P<text>[^<]*)",
    re.DOTALL,
)
_HTML = re.compile(r"<(?P<named>su[bp])(?: [^>]*)?>(?:<\w[^>]*>)*(?P<text>[^<]*)")
_OPEN_STYLE = re.compile(
    r'<style:style style:name="([^"]+)"[^>]*>\s*<style:text-properties [^>]*'
    r'text-position="(super|sub|-?[1-9])'
)
_OPEN_SPAN = re.compile(r'<text:span text:style-name="(?P<style>[^"]+)">(?P<text>[^<]*)')


def with_raised_text(body: bytes) -> bytes:
    try:
        package = zipfile.ZipFile(io.BytesIO(body))
        if sum(part.file_size for part in package.infolist()) > MAX_PACKAGE_BYTES:
            return body
        changed = {}
        for name in package.namelist():
            if name.endswith(("ml", ".htm")):
                old = package.read(name)
                if any(sign in old for sign in _SIGNS) and (new := _respelt(old)) != old:
                    changed[name] = new
        if not changed:
            return body
        with zipfile.ZipFile(
            copy := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1
        ) as out:
            for name in dict.fromkeys(package.namelist()):
                out.writestr(name, changed.get(name) or package.read(name))
        return copy.getvalue()
    except Exception:  # no ZIP, or a broken one: the converter says what is wrong with it
        return body


def _respelt(part: bytes) -> bytes:
    xml = part.decode(errors="surrogateescape")
    styles = {
        name: "sub" if place == "sub" or place[0] == "-" else "sup"
        for name, place in _OPEN_STYLE.findall(xml)
    }
    xml = _RUN.sub(lambda run: _shift(run, run["named"] or ("sub" if run["sign"] else "sup")), xml)
    xml = _HTML.sub(lambda run: _shift(run, run["named"]), xml)
    xml = _OPEN_SPAN.sub(lambda run: _shift(run, styles.get(run["style"])), xml)
    return xml.encode(errors="surrogateescape")


def _shift(run: re.Match[str], tag: str | None) -> str:
    if tag is None:
        return run[0]
    text = html.escape(shifted(html.unescape(run["text"]), tag), quote=False)
    return run[0][: run.start("text") - run.start()] + text
