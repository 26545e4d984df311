"""The four query languages of a job, compiled once and checked when the job loads."""

import math
import re
from functools import lru_cache
from typing import Annotated, Any

from pydantic import AfterValidator

from crawl_assets.web.globs import check_glob

REGEX_SECONDS = 1.0
MAX_SELECTOR_CHARS = 2_000
MAX_REGEX_REPEATS = 100_000
_XPATH_FUNCTIONS = re.compile(
    "last|position|count|id|local-name|namespace-uri|name|string|concat|starts-with|contains|"
    "substring(-before|-after)?|string-length|normalize-space|translate|boolean|not|true|false|"
    "lang|number|sum|floor|ceiling|round|text|node|comment|processing-instruction|and|or|div|mod"
)


def _trimmed(text: str, kind: str) -> str:
    if not text.strip():
        raise ValueError(f"the {kind} is empty")
    if len(text) > MAX_SELECTOR_CHARS:
        raise ValueError(f"the {kind} is longer than {MAX_SELECTOR_CHARS:,} characters")
    return text.strip()


def check_css(selector: str) -> str:
    from selectolax.lexbor import LexborHTMLParser, SelectolaxError

    selector = _trimmed(selector, "CSS selector")
    try:
        LexborHTMLParser("").css(selector)
    except SelectolaxError:
        hints = {
            "::text": "leave out ::text, since a field takes the text anyway",
            "::attr": "name the attribute with the key `attr`",
            ":contains(": 'write :lexbor-contains("text")',
            "//": "an XPath goes under the key `xpath`",
        }
        hint = next((f": {hint}" for sign, hint in hints.items() if sign in selector), "")
        raise ValueError(f"{selector!r} is not a CSS selector{hint}") from None
    return selector


@lru_cache(maxsize=1024)
def compile_xpath(path: str) -> Any:
    from lxml import etree

    # Its regular expressions are off, as they could not be given a time limit.
    return etree.XPath(path, regexp=False, smart_strings=False)


def check_xpath(path: str) -> str:
    from lxml import etree

    path = _trimmed(path, "XPath")
    # libxml2 notices an unknown function or variable only on a page that reaches it.
    unquoted = re.sub(r"\"[^\"]*\"|'[^']*'", "''", path).replace("::", " ")
    for name in re.findall(r"(?<![\w-])([A-Za-z][\w:-]*)\s*\(", unquoted):
        if not _XPATH_FUNCTIONS.fullmatch(name):
            raise ValueError(f"{path!r} calls {name}(), which XPath 1.0 does not have")
    if "$" in unquoted or ":" in unquoted:
        raise ValueError(f"{path!r} has a variable or a namespace prefix, and none is defined")
    try:
        compile_xpath(path)(etree.Element("html"))
    except (etree.XPathError, ValueError) as error:
        raise ValueError(f"{path!r} is not an XPath: {str(error).lower()}") from None
    return path


@lru_cache(maxsize=1024)
def compile_regex(pattern: str) -> Any:
    import regex

    return regex.compile(pattern)


def check_regex(pattern: str) -> str:
    import regex

    _trimmed(pattern, "regular expression")
    # The engine unrolls counted repeats while compiling, where no time limit applies.
    of_groups = math.prod(max(1, int(count)) for count in re.findall(r"\)\{(\d+)", pattern))
    of_others = max(map(int, re.findall(r"(?<!\))\{(\d+)", pattern)), default=1)
    if of_groups * max(1, of_others) > MAX_REGEX_REPEATS:
        raise ValueError(f"{pattern!r} asks for more than {MAX_REGEX_REPEATS:,} repeats")
    try:
        compile_regex(pattern)
    except (regex.error, RecursionError) as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None
    return pattern


@lru_cache(maxsize=1)
def _json_paths() -> Any:
    from jsonpath_rfc9535 import JSONPathEnvironment
    from jsonpath_rfc9535.function_extensions import ExpressionType, FilterFunction

    class TimedRegex(FilterFunction):
        arg_types = [ExpressionType.VALUE, ExpressionType.VALUE]  # noqa: RUF012
        return_type = ExpressionType.LOGICAL

        def __init__(self, method: str) -> None:
            self.method = method

        def __call__(self, text: object, pattern: object) -> bool:
            if not isinstance(text, str) or not isinstance(pattern, str):
                return False
            try:
                compiled = compile_regex(check_regex(pattern))
            except ValueError:
                return False  # as RFC 9535 2.4.6 has it
            return bool(getattr(compiled, self.method)(text, timeout=REGEX_SECONDS))

    environment = JSONPathEnvironment()
    environment.function_extensions["match"] = TimedRegex("fullmatch")
    environment.function_extensions["search"] = TimedRegex("search")
    return environment


@lru_cache(maxsize=1024)
def compile_json_path(path: str) -> Any:
    return _json_paths().compile(path)


def check_json_path(path: str) -> str:
    """The path with its leading `$`, which a job may leave out."""
    from jsonpath_rfc9535 import JSONPathError

    path = _trimmed(path, "JSON path")
    rooted = path if path[0] == "$" else ("$" if path[0] in ".[" else "$.") + path
    try:
        compile_json_path(rooted)
    except (JSONPathError, RecursionError) as error:
        raise ValueError(
            f"{path!r} is not a JSON path ({error}). Examples: $.items[*].name, $['@id'], $..price"
        ) from None
    return rooted


Css = Annotated[str, AfterValidator(check_css)]
XPath = Annotated[str, AfterValidator(check_xpath)]
Regex = Annotated[str, AfterValidator(check_regex)]
JsonPath = Annotated[str, AfterValidator(check_json_path)]
Glob = Annotated[str, AfterValidator(check_glob)]
