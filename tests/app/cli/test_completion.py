import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.crawler import CRAWL, page

# `; :` keeps bash as the parent, by which the command tells which shell it is in.
SCRIPT = """
eval "$(crawl --show-completion; :)"
function=$(complete -p crawl | sed 's/.*-F \\([^ ]*\\).*/\\1/')
while IFS=, read -r -a COMP_WORDS; do
    COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
    $function crawl </dev/null
    echo "${COMPREPLY[*]}"
done
"""


@pytest.mark.slow
def test_bash_completes_commands_flags_choices_and_names(crawler, serve):
    name = crawler.run(serve({"/": page()}).url("/"), name="news").crawl
    expected = {
        "crawl,st": "status storage",
        "crawl,shard,d": "drain",
        "crawl,ignore,add,--": "--reason --note --help",
        "crawl,sql,--format,js": "json jsonl",
        "crawl,status,ne": name,
        "crawl,search,--job,n": "news",
        "crawl,run,ne": "",  # so that bash offers files
    }
    done = subprocess.run(
        [shutil.which("bash"), "--norc", "-c", SCRIPT],
        input="".join(f"{line}\n" for line in expected),
        env=crawler.env | {"PATH": f"{Path(CRAWL).parent}:{crawler.env['PATH']}"},
        capture_output=True,
        text=True,
    )
    assert done.stderr == ""
    assert dict(zip(expected, done.stdout.splitlines(), strict=True)) == expected
