"""Holds every command to the conventions, and the manual's command lines to the parser."""

import re
import shlex
import subprocess
import sys
from collections import defaultdict

import pytest
from typer.testing import CliRunner

from crawl_assets.app.cli.main import app
from crawl_assets.app.cli.parser.tasks import ENTRIES, TASKS
from docs.generate.commands import every_command, examples
from tests.support import parser
from tests.support.manual import PAGES, ROOT

EVERY = dict(every_command())
COMMANDS = {name: command for name, command in EVERY.items() if not hasattr(command, "commands")}

_WORD = r"""(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s|;&<>()'"\\])+"""
_TOKEN = re.compile(rf"#[^\n]*|\d?[<>]+&?[ ]*{_WORD}|(?P<word>{_WORD})|(?P<end>[\n|;&()])")


def command_lines(script):
    """The words after each `crawl` that a shell would run."""
    script = script.replace("\\\n", " ")
    while found := re.search(r"\$\(([^()]*)\)", script):
        yield from command_lines(found[1])
        script = script.replace(found[0], "VALUE")
    words = []
    for token in _TOKEN.finditer(script + "\n"):
        if token["word"] and (words or not re.match(r"\w+=|\$$", token["word"])):
            words += shlex.split(token["word"])
        elif token["end"]:
            if words and re.fullmatch(r"(.*bin/)?crawl", words[0]):
                yield words[1:]
            words = []


def descend(words):
    name, words = "crawl", list(words)
    while words and f"{name} {words[0]}" in EVERY:
        name += f" {words.pop(0)}"
    return name, words


def fault(words, *, is_whole=True):
    """A line in running text may leave out arguments, so only its names are checked."""
    name, rest = descend(words)
    command = EVERY[name]
    if name not in COMMANDS and rest and not re.match(r"-|[A-Z]+$|\.\.\.|…", rest[0]):
        return f"{name} has no command {rest[0]}"
    if is_whole and name in COMMANDS and "--help" not in rest:
        try:
            command.make_context(name, rest)
        except Exception as error:
            return f"{name}: {error.format_message()}"
        return None
    known = {"--help", "-h", *(flag for one in command.params for flag in one.opts)}
    for word in rest[: rest.index("--")] if "--" in rest else rest:
        if (flag := re.match(r"\[?(--?[a-z][\w-]*)", word)) and flag[1] not in known:
            return f"{name} has no {flag[1]}"
    return None


def faults_in(text):
    fence = re.compile(r"(?ms)^ *```(\w*)[^\n]*\n(.*?)^ *```")
    for language, script in fence.findall(text):
        if language not in ("sh", "bash"):  # output, perhaps under the prompt that gave it
            script = "\n".join(re.findall(r"(?m)^\$ (.*)", script))
        for words in command_lines(re.sub(r"\[(--[^\]]*)\]", r"\1", script)):
            yield fault(words)
    for code in re.findall(r"`(?:\w+=\S+ )*crawl ([a-z-][^`]*)`", fence.sub("", text)):
        words = re.findall(r"""'[^']*'|"[^"]*"|\S+""", re.split(r" \\?[|&]", code)[0])
        at = next((n for n, word in enumerate(words[:2]) if "|" in word), 0)
        for choice in re.split(r"\\?\|", words[at]):  # as in `crawl shard drain|pause`
            yield fault([*words[:at], choice, *words[at + 1 :]], is_whole=False)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_command_line_in_the_manual_parses(page):
    assert [found for found in faults_in(page.read_text()) if found] == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("`crawl stats`", "no command stats"),
        ("`crawl shard drain\\|stop`", "no command stop"),
        ("`crawl status [--limt N]`", "no --limt"),
        ("```sh\nA=1 .venv/bin/crawl sql 'a;\nb' \\\n -f yaml | jq .\n```", "yaml"),
        ('```sh\ncurl -H "X: $(crawl token create)" # crawl\n```', "Missing argument"),
    ],
)
def test_a_wrong_command_line_is_noticed(text, cause):
    (found,) = filter(None, faults_in(text))
    assert cause in found


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_explains_itself_with_an_example_that_parses(name):
    command = COMMANDS[name]
    assert [one.name for one in command.params if not one.help] == []
    shown = CliRunner().invoke(app, [*name.split()[1:], "--help"], catch_exceptions=False).stdout
    assert examples(command)
    for example in examples(command):
        assert f"  {example}\n" in shown
        lines = list(command_lines(example))
        assert name in [descend(words)[0] for words in lines]
        assert not any(map(fault, lines))


def test_help_groups_the_commands_by_task_each_with_an_example():
    shown = CliRunner().invoke(app, ["--help"]).stdout
    assert len(ENTRIES) == sum(len(task.commands) for task in TASKS)
    for task in TASKS:
        section = shown.partition(f"\n{task.title}:\n")[2].partition("\n\n")[0]
        assert re.findall(r"(?m)^  ([a-z]+) ", section) == list(task.commands)
        lines = list(command_lines(section.partition("Example: ")[2]))
        assert lines
        assert all(words[0] in task.commands and not fault(words) for words in lines)


def test_a_flag_has_one_spelling():
    spellings, longs = defaultdict(set), defaultdict(set)
    for name, command in COMMANDS.items():
        for option in parser.parameters(command, "option"):
            long = next(flag for flag in option.opts if flag.startswith("--"))
            short = [flag for flag in option.opts if not flag.startswith("--")]
            # A query's `-rf`, and the manual's `--output` and `--note`.
            if name not in ("crawl search", "crawl source pack", "crawl ignore add"):
                spellings[long].add(frozenset(option.opts))
                longs[tuple(short)].add(long)
    assert {long: found for long, found in spellings.items() if len(found) > 1} == {}
    assert {short: found for short, found in longs.items() if short and len(found) > 1} == {}
    assert not spellings.keys() & {"--output", "--out", "--note", "--count", "--force", "--json"}


def test_no_spelling_is_hidden():
    command = COMMANDS["crawl ignore add"]
    context = command.make_context("add", ["/cart", "--note", "asked"])
    assert context.params["reason"] == "asked"
    assert "--reason, --note" in command.get_help(context)


def test_whatever_lists_something_can_print_json():
    def can(command):
        return any(
            o.name == "format" and "json" in (o.type_descriptor.choices or ())
            for o in command.params
        )

    listing = {
        name
        for name, command in COMMANDS.items()
        if name.endswith(" list") or re.search(r"\b[Ll]ist\b(?! of)", command.short_help)
    }
    assert len(listing) > 15
    listing |= {f"crawl {word}" for word in ("evict", "journal", "plan", "doctor", "topic train")}
    assert [name for name in listing - {"crawl job show"} if not can(COMMANDS[name])] == []


def imported_by(*arguments):
    program = "import atexit, sys; from crawl_assets.app.cli.main import main; "
    program += "atexit.register(lambda: print(*sys.modules, file=sys.stderr)); main()"
    done = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True)
    assert done.returncode == 0
    return set(done.stderr.decode().split())


HEAVY = {
    "dagster",
    "duckdb",
    "httpx",
    "numpy",
    "polars",
    "pyarrow",
    "pydantic",
    "rich",
    "sqlalchemy",
}


def test_help_imports_no_command_and_nothing_heavy():
    imported = imported_by("--help")
    assert "crawl_assets.app.cli.parser.tasks" in imported
    assert not imported & (
        HEAVY | {f"crawl_assets.app.cli.{one.module}" for one in ENTRIES.values()}
    )


def test_no_command_imports_anything_heavy_before_it_runs():
    program = "import sys; from docs.generate.commands import page; list(page()); "
    done = subprocess.run(
        [sys.executable, "-c", program + "print(*sys.modules)"], capture_output=True, check=True
    )
    imported = set(done.stdout.decode().split())
    assert "crawl_assets.app.cli.entity" in imported
    assert not imported & HEAVY
