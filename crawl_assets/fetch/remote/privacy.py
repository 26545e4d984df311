"""What rules workers out for a host: anything that they may not learn, or cannot do."""

from crawl_assets.errors import InputError
from crawl_assets.fetch.remote.models import MAX_BODY_BYTES
from crawl_assets.jobs.model import Fetch, Login


def require_public(host: str, fetch: Fetch, login: Login | None, private: set[str]) -> None:
    """`host` is empty for the job's own settings. `private` holds names of headers."""
    obstacles = {
        f"the private header {min(private, default='')}": private and not login,
        "a login": login,
        "hooks": fetch.hooks,
        "a proxy": fetch.proxy not in (None, "none"),
        "a ca_file": fetch.ca_file,
        "a client_cert": fetch.client_cert,
        "rendering": fetch.render != "never",
        f"a max_body above {MAX_BODY_BYTES // 2**20}MiB": fetch.max_body > MAX_BODY_BYTES,
    }
    if found := [name for name, is_present in obstacles.items() if is_present]:
        remedy = (
            f"Set sites.{host}.fetch.via to local, and the crawl fetches that host itself."
            if host
            else "Move it under sites.HOST.fetch, beside `via: local`."
        )
        raise InputError(
            f"{host or 'The job'} has `via: workers` and {found[0]}, "
            f"which outside workers are never given. {remedy}"
        )
