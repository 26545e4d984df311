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
        "Everyday commands",
        "crawl run https://example.com/docs/ --to docs-md",
        {
            "run": Entry("crawls", "Crawl a site or a job, and stay until it ends"),
            "scrape": Entry("scrape", "Print one page or file as Markdown"),
            "init": Entry("scaffold", "Write a job that suits a site"),
            "sql": Entry("sql", "Query the tables"),
            "status": Entry("status", "List the crawls, or show one in detail"),
            "apply": Entry("apply", "Register a job for schedules and the API"),
            "up": Entry("up", "Run Dagster's UI and daemon, and the HTTP API"),
        },
    ),
    Task(
        "Write and repair a job",
        "crawl try shop.yaml https://shop.example.com/p/1",
        {
            "try": Entry("try_", "Show the records that a job takes from one page"),
            "validate": Entry("documents", "Check a job file"),
            "show": Entry("documents", "Print a job file with its defaults written out"),
            "schema": Entry("documents", "Print the job's JSON Schema, for editors"),
            "train": Entry("train", "Learn selectors from archived pages"),
            "extract": Entry("backfill", "Extract a crawl again under a changed job"),
            "drift": Entry("drift", "List the fields that a site has stopped filling"),
            "repair": Entry("repair", "Find new selectors after a redesign"),
            "accept": Entry("accept", "Publish a real change that a check held back"),
            "topic": Entry("topic", "Train subjects that filter records and steer crawls"),
        },
    ),
    Task(
        "Use the data",
        "crawl explain https://shop.example.com/p/1",
        {
            "explain": Entry("explain", "Say what became of a URL, and why"),
            "export": Entry("export", "Write records, a table or a query to a file or a service"),
            "diff": Entry("diff", "List what changed between a job's crawls"),
            "search": Entry("search", "Search the pages' text", takes_any_text=True),
            "report": Entry("report", "Write an HTML page about a crawl"),
            "map": Entry("survey", "Print the URLs of a site's pages"),
            "check": Entry("survey", "List a site's broken links, anchors and pictures"),
            "entity": Entry("entity", "Read and correct the people, organisations and places"),
            "rank": Entry("rank", "List the pages or hosts with the highest link rank"),
            "capture": Entry("capture", "Write a page's screenshot, PDF or DOM to a file"),
            "mcp": Entry("scrape", "Let an assistant scrape, map, search and query"),
        },
    ),
    Task(
        "Control crawls",
        "crawl resume shop",
        {
            "resume": Entry("crawls", "Continue an unfinished crawl in this terminal"),
            "pause": Entry("pause", "Stop a crawl, so that it can go on later"),
            "unpause": Entry("pause", "Leave a paused crawl for `crawl up` to continue"),
            "cancel": Entry("crawls", "End a crawl for good, keeping what it has stored"),
            "backfill": Entry("backfill", "Do some of a crawl's cells again"),
            "import": Entry("import_", "Make a crawl from WARC files"),
            "plan": Entry("plan", "Show what applying a job would change"),
            "job": Entry("job", "List, show and delete the jobs of this home"),
            "target": Entry("target", "Choose URLs to crawl every night"),
            "source": Entry("source", "Pack and merge long lists of URLs"),
            "ignore": Entry("rules", "Keep every crawl away from some URLs"),
            "budget": Entry("rules", "Limit the pages that a crawl takes from a domain"),
            "secret": Entry("secret", "Keep passwords and keys for jobs"),
        },
    ),
    Task(
        "Look after a home",
        "crawl checkpoint create backups",
        {
            "doctor": Entry("doctor", "Check the set-up, and name the fix for each fault"),
            "journal": Entry("journal", "Print what the runs did"),
            "storage": Entry("storage", "Show the lake's use, or set its limits"),
            "evict": Entry("evict", "Delete old data"),
            "checkpoint": Entry("checkpoint", "Back up a home, restore it, or move it"),
            "verify": Entry("checkpoint", "Check that the lake's files are whole"),
            "reindex": Entry("search", "Bring the search index in line with the lake"),
            "reset": Entry("reset", "Delete every crawl, and keep jobs and settings"),
        },
    ),
    Task(
        "Serve and scale out",
        "crawl token create scheduler",
        {
            "serve": Entry("up", "Run the HTTP API alone, beside your own Dagster"),
            "token": Entry("token", "Let programs use the HTTP API"),
            "user": Entry("user", "Let people use the HTTP API and its pages"),
            "nodes": Entry("nodes", "List a fleet's live nodes"),
            "shard": Entry("shard", "Take a shard out of service, and put it back"),
            "worker": Entry("worker", "Fetch for somebody else's crawls, as an outside worker"),
            "volunteers": Entry("volunteers", "List or take back what outside workers delivered"),
            "receiver": Entry("receiver", "Collect the URLs that outside workers discover"),
        },
    ),
)
ENTRIES = {name: entry for task in TASKS for name, entry in task.commands.items()}
