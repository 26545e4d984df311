"""Errors whose message is meant for the user, each with the exit status that it gives."""


class CrawlError(Exception):
    """The work failed. The message names the cause and what to do next."""

    exit_code = 1


class InputError(CrawlError):
    """A job, URL, query or option is wrong, and nothing was changed."""

    exit_code = 2


class StaleWriterError(CrawlError):
    """Another process took this work over, so the ledger refused the write."""
