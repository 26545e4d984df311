"""The home: the folder that holds the embedded ledger, lake and Dagster instance."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from secrets import token_hex
from typing import TYPE_CHECKING

from crawl_assets.errors import InputError
from crawl_assets.settings import Settings, read_settings
from crawl_assets.store import warehouse
from crawl_assets.store.lake import open_lake
from crawl_assets.store.lake.interface import LAKE_ENTRIES
from crawl_assets.store.lake_identity import pair
from crawl_assets.store.ledger import Ledger
from crawl_assets.store.liveness import Liveness
from crawl_assets.store.privacy import make_private, private_folder
from crawl_assets.store.read_only import copy_ledger, why_read_only
from crawl_assets.store.vault import Vault

if TYPE_CHECKING:
    from crawl_assets.web.http import Client

DEFAULT_SHARDS = 8
LEDGER_FILE = "ledger.sqlite"
DAGSTER_FOLDER = "dagster"
_OWN = (
    *(f"{LEDGER_FILE}*", "crawl.duckdb*", DAGSTER_FOLDER, "lake", "logs", "run", "search"),
    *("secret.key", "webhook.key", ".ballast", ".snapshot.lock", ".up.lock"),
)


def home_path(settings: Settings | None = None) -> Path:
    return Path((settings or read_settings()).home).expanduser().resolve()


def ledger_location(path: Path, settings: Settings | None = None) -> str | Path:
    return (settings or read_settings()).ledger_url or path / LEDGER_FILE


def has_ledger(path: Path, settings: Settings | None = None) -> bool:
    return bool((settings or read_settings()).ledger_url) or (path / LEDGER_FILE).exists()


class Home:
    """Everything that a crawl stores, opened once for a process."""

    client: "Client | None" = None  # answers in place of the network, in a user's test

    def __init__(
        self,
        path: Path,
        settings: Settings | None = None,
        secrets: Mapping[str, str] | None = None,
        borrowed: Path | None = None,
    ) -> None:
        """With a `borrowed` folder, nothing is written outside it."""
        self.path = path
        self.is_read_only = borrowed is not None
        self.settings = settings or read_settings()
        requested = self.settings.count("shards")
        self.lake = open_lake(
            self.settings.lake_url or str(path / "lake"), lambda: self.liveness.scratch
        )
        try:
            private_folder(path, _OWN)
        except (FileExistsError, NotADirectoryError, PermissionError) as error:
            raise InputError(f"CRAWL_HOME {path} cannot be used: {error.strerror}.") from error
        location = ledger_location(path, self.settings)
        self.ledger = Ledger(copy_ledger(Path(location), borrowed) if borrowed else location)
        if not self.ledger.is_shared:  # CRAWL_LEDGER_URL may put it outside the home
            for suffix in ("", "-wal", "-shm"):
                make_private(Path(self.ledger.name + suffix))
        self.liveness = Liveness(self.ledger, (borrowed or path) / "run")
        self.lake.reach()
        self.lake_mark = pair(self.ledger, self.lake, self.liveness, bool(self.settings.lake_url))
        self.lake.keep_private(LAKE_ENTRIES)
        self.lake.check_format()
        self.shards = int(self.ledger.settings.fix("shards", str(requested or DEFAULT_SHARDS)))
        if requested and requested != self.shards:
            raise InputError(
                f"CRAWL_SHARDS is {requested}, but this home was made with {self.shards} shards. "
                "The count is set once: unset the variable or use a new CRAWL_HOME."
            )
        key_file = Path(self.settings.secret_key_file or path / "secret.key").expanduser()
        self.vault = Vault(self.ledger, key_file, secrets or {})

    @cached_property
    def id(self) -> str:
        """Marks what this home makes in a Dagster instance, which may be shared."""
        return self.ledger.settings.fix("home.id", token_hex(6))

    @cached_property
    def lineage(self) -> str:
        """Unlike `id`, it passes to a home that is restored from this one's checkpoint."""
        return self.ledger.settings.fix("home_id", token_hex(8))

    def variables(self) -> dict[str, str]:
        """With these in its environment, another process opens this home."""
        return {
            "CRAWL_HOME": str(self.path),
            "CRAWL_LEDGER_URL": self.settings.ledger_url,
            "CRAWL_LAKE_URL": self.settings.lake_url,
        }

    def duckdb(self) -> AbstractContextManager[warehouse.Connection]:
        """A private connection, which spills to this process's scratch folder."""
        return warehouse.connect(self.liveness.scratch)

    def close(self) -> None:
        self.liveness.leave()
        self.ledger.close()
        with suppress(OSError):  # for what was added to a folder that is not ours alone
            if self.path.exists():
                private_folder(self.path, _OWN)


@contextmanager
def open_home(
    path: Path | None = None,
    *,
    create: bool = True,
    settings: Settings | None = None,
    secrets: Mapping[str, str] | None = None,
) -> Iterator[Home]:
    """With `create` off, a home that does not exist reads as empty and is not made."""
    settings = settings or read_settings()
    path = path or home_path(settings)
    with ExitStack() as stack:
        if not create and not has_ledger(path, settings):
            path = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        refusal = borrowed = None
        if isinstance(ledger := ledger_location(path, settings), Path) and ledger.exists():
            refusal = why_read_only(path)
        if refusal and create and isinstance(refusal, InputError):
            raise refusal
        if refusal and not create:
            borrowed = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        home = Home(path, settings, secrets, borrowed)
        stack.callback(home.close)
        if borrowed:
            home.liveness.scratch.mkdir()  # which announces this process, the last write
            home.ledger.refusal = refusal
        yield home
