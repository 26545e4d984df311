"""Every command, under the task that it serves. `crawl --help` needs nothing but this."""

from typing import NamedTuple


class Entry(NamedTuple):
    module: str  # in crawl_assets.app.cli. It has a function or a Typer with the command's name
    summary: str
    takes_any_text: bool = False  # even a word that starts with a dash, as `--force` does


class Task(NamedTuple):
    title: str
    example: str
    commands: dict[str, Entry]


TASKS = (
    Task(
        "Write a job",
        "crawl init product https://shop.example.com/ --to shop.yaml",
        {
            "init": Entry("scaffold", "Write a commented job to start from"),
            "validate": Entry("documents", "Check a job file"),
            "show": Entry("documents", "Print a job file with its defaults written out"),
            "schema": Entry("documents", "Print the job's JSON Schema, for editors"),
            "try": Entry("try_", "Show the records that a job takes from one page"),
            "train": Entry("train", "Learn selectors from archived pages"),
            "repair": Entry("repair", "Find new selectors after a redesign"),
            "topic": Entry("topic", "Train subjects that filter records and steer crawls"),
            "source": Entry("source", "Pack and merge long lists of URLs"),
        },
    ),
    Task(
        "Crawl",
        "crawl run shop.yaml",
        {
            "run": Entry("crawls", "Start a new crawl, and stay until it ends"),
            "scrape": Entry("scrape", "Print one page or file as Markdown"),
            "resume": Entry("crawls", "Continue an unfinished crawl in this terminal"),
            "status": Entry("status", "List the crawls, or show one in detail"),
            "pause": Entry("pause", "Stop a crawl, so that it can go on later"),
            "unpause": Entry("pause", "Leave a paused crawl for `crawl up` to continue"),
            "cancel": Entry("crawls", "End a crawl for good, keeping what it has stored"),
            "map": Entry("survey", "Print the URLs of a site's pages"),
            "check": Entry("survey", "List a site's broken links, anchors and pictures"),
            "import": Entry("import_", "Make a crawl from WARC files"),
        },
    ),
    Task(
        "Use the data",
        'crawl sql "SELECT url, outcome, reason FROM urls" --format json',
        {
            "sql": Entry("sql", "Query the tables"),
            "search": Entry("search", "Search the pages' text", takes_any_text=True),
            "mcp": Entry("scrape", "Let an assistant scrape, map, search and query"),
            "export": Entry("export", "Write records, a table or a query to a file or a service"),
            "diff": Entry("diff", "List what changed between a job's crawls"),
            "entity": Entry("entity", "Read and correct the people, organisations and places"),
            "rank": Entry("rank", "List the pages or hosts with the highest link rank"),
            "report": Entry("report", "Write an HTML page about a crawl"),
            "capture": Entry("capture", "Write a page's screenshot, PDF or DOM to a file"),
        },
    ),
    Task(
        "Find and repair faults",
        "crawl explain https://shop.example.com/p/1",
        {
            "explain": Entry("explain", "Say what became of a URL, and why"),
            "accept": Entry("accept", "Publish a real change that a check held back"),
            "drift": Entry("drift", "List the fields that a site has stopped filling"),
            "extract": Entry("backfill", "Extract a crawl again under a changed job"),
            "backfill": Entry("backfill", "Do some of a crawl's cells again"),
            "reindex": Entry("search", "Bring the search index in line with the lake"),
            "journal": Entry("journal", "Print what the runs did"),
            "doctor": Entry("doctor", "Check the set-up, and name the fix for each fault"),
        },
    ),
    Task(
        "Run unattended",
        "crawl apply shop.yaml && crawl up",
        {
            "up": Entry("up", "Run Dagster's UI and daemon, and the HTTP API"),
            "serve": Entry("up", "Run the HTTP API alone, beside your own Dagster"),
            "plan": Entry("plan", "Show what applying a job would change"),
            "apply": Entry("apply", "Register a job for schedules and the API"),
            "job": Entry("job", "List, show and delete the jobs of this home"),
            "target": Entry("target", "Choose URLs to crawl every night"),
            "ignore": Entry("rules", "Keep every crawl away from some URLs"),
            "budget": Entry("rules", "Limit the pages that a crawl takes from a domain"),
            "secret": Entry("secret", "Keep passwords and keys for jobs"),
            "token": Entry("token", "Let programs use the HTTP API"),
            "user": Entry("user", "Let people use the HTTP API and its pages"),
        },
    ),
    Task(
        "Look after storage",
        "crawl checkpoint create backups",
        {
            "storage": Entry("storage", "Show the lake's use, or set its limits"),
            "evict": Entry("evict", "Delete old data"),
            "reset": Entry("reset", "Delete every crawl, and keep jobs and settings"),
            "checkpoint": Entry("checkpoint", "Back up a home, restore it, or move it"),
            "verify": Entry("checkpoint", "Check that the lake's files are whole"),
        },
    ),
    Task(
        "Use many machines",
        "crawl worker --server https://crawl.example",
        {
            "nodes": Entry("nodes", "List a fleet's live nodes"),
            "shard": Entry("shard", "Take a shard out of service, and put it back"),
            "worker": Entry("worker", "Fetch for somebody else's crawls, as an outside worker"),
            "volunteers": Entry("volunteers", "List or take back what outside workers delivered"),
            "receiver": Entry("receiver", "Collect the URLs that outside workers discover"),
        },
    ),
)
ENTRIES = {name: entry for task in TASKS for name, entry in task.commands.items()}
