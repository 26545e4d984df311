"""The ledger: small mutable state, and the record of what is committed."""

from pathlib import Path

from crawl_assets.store.ledger.audit import Audit
from crawl_assets.store.ledger.cells import Cells
from crawl_assets.store.ledger.claims import Claims
from crawl_assets.store.ledger.cookies import Cookies
from crawl_assets.store.ledger.crawl_states import CrawlStates
from crawl_assets.store.ledger.database import Database
from crawl_assets.store.ledger.entities import EntityDecisions
from crawl_assets.store.ledger.files import Files
from crawl_assets.store.ledger.groups import Groups
from crawl_assets.store.ledger.hosts import Hosts
from crawl_assets.store.ledger.jobs import Jobs
from crawl_assets.store.ledger.journal import JournalTail
from crawl_assets.store.ledger.migrate import migrate
from crawl_assets.store.ledger.nodes import Nodes
from crawl_assets.store.ledger.outbox import Outbox
from crawl_assets.store.ledger.owners import Owners
from crawl_assets.store.ledger.receivers import Receivers
from crawl_assets.store.ledger.requests import Requests
from crawl_assets.store.ledger.robots import RobotsCache
from crawl_assets.store.ledger.rules import Rules
from crawl_assets.store.ledger.secrets import Secrets
from crawl_assets.store.ledger.sessions import Sessions
from crawl_assets.store.ledger.settings import Settings
from crawl_assets.store.ledger.shards import Shards
from crawl_assets.store.ledger.space import Space
from crawl_assets.store.ledger.targets import Targets
from crawl_assets.store.ledger.tokens import Tokens
from crawl_assets.store.ledger.topics import Topics
from crawl_assets.store.ledger.users import Users
from crawl_assets.store.ledger.workers import Workers


class Ledger(Database):
    """One store per subject. Calls made inside `with ledger.write()` share its transaction."""

    def __init__(self, location: str | Path) -> None:
        super().__init__(location)
        migrate(self)
        self.settings = Settings(self)
        self.owners = Owners(self)
        self.jobs = Jobs(self)
        self.crawls = CrawlStates(self)
        self.cells = Cells(self)
        self.groups = Groups(self)
        self.files = Files(self)
        self.hosts = Hosts(self)
        self.robots = RobotsCache(self)
        self.cookies = Cookies(self)
        self.rules = Rules(self)
        self.secrets = Secrets(self)
        self.journal = JournalTail(self)
        self.tokens = Tokens(self)
        self.users = Users(self)
        self.sessions = Sessions(self)
        self.targets = Targets(self)
        self.requests = Requests(self)
        self.outbox = Outbox(self)
        self.space = Space(self)
        self.entity_decisions = EntityDecisions(self)
        self.claims = Claims(self)
        self.workers = Workers(self)
        self.receivers = Receivers(self)
        self.topics = Topics(self)
        self.audit = Audit(self)
        self.shards = Shards(self)
        self.nodes = Nodes(self)
