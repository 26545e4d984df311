"""What passes between a worker and the server. Both sides check it with these models."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

DEFAULT_BATCH, MAX_BATCH = 64, 256
LEASE_SECONDS = 300.0
MAX_WAIT_SECONDS = 20.0
MAX_BODY_BYTES = 128 * 2**20
MAX_UPLOAD_BYTES = 160 * 2**20
MAX_RECEIVED_JOBS = 1_000
MAX_ERROR_CHARACTERS = 500

# These count as a try of the URL, as they would in a local crawl.
SiteFault = Literal["dns", "connection", "tls", "timeout", "protocol", "headers_too_large"]
# These say nothing of the site, so the request is offered again.
WorkerFault = Literal["address", "proxy", "released"]
Number = Annotated[int, Field(ge=1, lt=2**53)]
Lease = Annotated[float, Field(ge=1, le=LEASE_SECONDS, description="In seconds, from now.")]
_BATCH = Field(min_length=1, max_length=MAX_BATCH)


class Attempt(BaseModel):
    """One worker's turn at one request. Only the current one can change anything.

    `attempt` rises each time that the request is offered again, and `generation` each time that a
    process starts to fetch for the crawl.
    """

    model_config = ConfigDict(frozen=True)

    id: Number
    attempt: Number
    generation: Number

    @property
    def key(self) -> tuple[int, int, int]:
        return self.id, self.attempt, self.generation

    def named(self) -> dict[str, int]:
        return {"id": self.id, "attempt": self.attempt, "generation": self.generation}


class Claim(Attempt):
    """Send it once, at once and as it is. Follow no redirect, and decode no body."""

    job: str
    url: str
    method: Literal["GET", "POST"]
    headers: list[tuple[str, str]]
    body: str
    timeout: float
    max_body: int


class _Asked(BaseModel):
    model_config = ConfigDict(extra="forbid")


class ClaimRequest(_Asked):
    limit: int = Field(DEFAULT_BATCH, ge=1, le=MAX_BATCH)
    lease: Lease = LEASE_SECONDS


class Batch(BaseModel):
    claims: list[Claim]


class Offers(BaseModel):
    available: bool


class Extension(_Asked):
    attempts: Annotated[list[Attempt], _BATCH]
    lease: Lease = LEASE_SECONDS


class Failure(Attempt):
    """`address`, `proxy` and `released` have the request offered again. Any other reason costs one
    of the job's retries.
    """

    reason: SiteFault | WorkerFault
    error: str = Field("", max_length=MAX_ERROR_CHARACTERS)


class Failures(_Asked):
    failures: Annotated[list[Failure], _BATCH]


class Part(Attempt):
    length: int = Field(ge=1, le=MAX_UPLOAD_BYTES, description="Of its record, compressed.")


class UploadRequest(_Asked):
    """The file is WARC, with one gzipped `response` record for each part. The server checks each
    record's target URI, length, IP address, and block and payload digests (`sha256:` and hex).
    """

    parts: Annotated[list[Part], _BATCH] = Field(description="In order, all of one generation.")
    sha256: str = Field(pattern=r"^[0-9a-f]{64}$", description="Of the whole file.")


class Upload(BaseModel):
    """It is good for 5 minutes. With a lake on S3 it is presigned, so workers must be able to reach
    the bucket.
    """

    url: str = Field(description="Where to PUT the file, with no token. It may be relative.")
    ticket: str


class Grant(BaseModel):
    upload: Upload | None = Field(description="Null if any part is stale. Ask again without those.")
    stale: list[Attempt]


class Ticket(_Asked):
    ticket: str = Field(max_length=2**17)


class Receipt(_Asked):
    receipt: str = Field(max_length=2**17)


class Verdict(BaseModel):
    accepted: int
    stale: list[Attempt] = Field(description="These changed nothing. Drop their results.")


class Discovered(_Asked):
    jobs: list[dict[str, Any]] = Field(
        min_length=1, max_length=MAX_RECEIVED_JOBS, description="Each is a line of a source."
    )


class Stored(BaseModel):
    source: str
    jobs: int
