"""The claim API from Python, for programs that work for a server's crawls."""

from crawl_assets.fetch.remote.client import Result, Server, ServerError, Unreachable, read_token
from crawl_assets.fetch.remote.models import Attempt, Claim, Failure, Stored, Verdict
from crawl_assets.fetch.remote.records import response_of, write_record

__all__ = [
    "Attempt",
    "Claim",
    "Failure",
    "Result",
    "Server",
    "ServerError",
    "Stored",
    "Unreachable",
    "Verdict",
    "read_token",
    "response_of",
    "write_record",
]
