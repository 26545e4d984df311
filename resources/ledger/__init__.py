"""The ledger: small mutable state, and the record of what is committed."""

from pathlib import Path

from resources.ledger.audit import Audit
from resources.ledger.cells import Cells
from resources.ledger.claims import Claims
from resources.ledger.cookies import Cookies
from resources.ledger.crawls import Crawls
from resources.ledger.database import Database
from resources.ledger.entities import EntityDecisions
from resources.ledger.files import Files
from resources.ledger.hosts import Hosts
from resources.ledger.jobs import Jobs
from resources.ledger.journal import JournalTail
from resources.ledger.migrate import migrate
from resources.ledger.nodes import Nodes
from resources.ledger.outbox import Outbox
from resources.ledger.owners import Owners
from resources.ledger.receivers import Receivers
from resources.ledger.requests import Requests
from resources.ledger.robots import RobotsCache
from resources.ledger.rules import Rules
from resources.ledger.secrets import Secrets
from resources.ledger.sessions import Sessions
from resources.ledger.settings import Settings
from resources.ledger.shards import Shards
from resources.ledger.space import Space
from resources.ledger.targets import Targets
from resources.ledger.tokens import Tokens
from resources.ledger.topics import Topics
from resources.ledger.users import Users
from resources.ledger.workers import Workers


class Ledger(Database):
    """One store per subject. Calls made inside `with ledger.write()` share its transaction."""

    def __init__(self, location: str | Path) -> None:
        super().__init__(location)
        migrate(self)
        self.settings = Settings(self)
        self.owners = Owners(self)
        self.jobs = Jobs(self)
        self.crawls = Crawls(self)
        self.cells = Cells(self)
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
