"""Finding the credentials that a job holds in plain text, so that it can be shown without them."""

import re
from typing import Any

from crawl_assets.jobs.values import SecretRef, is_credential
from crawl_assets.web.withholding import WITHHELD, Withholder, names_credential

_IDENTITY = re.compile(r"user|mail|login|name|account|remember|submit|^log$|^id$", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"^([a-z][\w+.-]*://)(?:([^/:@\s]*:).*|[^/@\s]*)@", re.IGNORECASE)
_ENDPOINT_VALUE = re.compile(r"(?<==)[^&]+")
_PARAMETER = re.compile(r"(?<=[?&])([^=&#]+)=[^&#]{16,}")  # `?key=3` names a page
# Under these, a key is a name that the user chose for a column or a glob.
_NAMES = ("fields", "carry", "priority", "min_fill", "columns")


def is_identity(field: str) -> bool:
    """Whether a login form's field says who logs in. Any other may be a password or a PIN."""
    return bool(_IDENTITY.search(field)) and not (
        names_credential(field) or "pass" in field.lower()
    )


def is_password(field: str, value: str | SecretRef) -> bool:
    return names_credential(field) or (isinstance(value, SecretRef) and not is_identity(field))


def holds_credential(options: Any) -> bool:
    """Of a plugin's options, as they are written."""
    if isinstance(options, dict):
        return options.keys() == {"secret"} or any(
            (isinstance(value, str) and _is_key(name)) or holds_credential(value)
            for name, value in options.items()
        )
    if isinstance(options, list):
        return any(map(holds_credential, options))
    return isinstance(options, SecretRef)


def _is_key(name: Any) -> bool:
    return name == "key" or names_credential(str(name))


def masked(value: Any, path: tuple[Any, ...] = ()) -> Any:
    """A job as plain data. A `!secret` stays, since it is only a name."""
    if isinstance(value, dict):
        if value.keys() == {"secret"}:
            return value
        return {key: masked(entry, (*path, key)) for key, entry in value.items()}
    if isinstance(value, list):
        return [masked(entry, path) for entry in value]
    if not isinstance(value, str):
        return value
    if _is_secret(path):
        return WITHHELD
    if "://" not in value:
        return value
    if path[-1] == "endpoints":
        value = _ENDPOINT_VALUE.sub(WITHHELD, value)
    value = Withholder().from_url(_URL_PASSWORD.sub(rf"\1\2{WITHHELD}@", value))
    return _PARAMETER.sub(lambda one: f"{one[1]}={WITHHELD}" if _is_key(one[1]) else one[0], value)


def _is_secret(path: tuple[Any, ...]) -> bool:
    name = str(path[-1])
    if path == ("alerts", "to"):  # a chat service's URL is itself the key
        return True
    if path[-2:-1] == ("headers",):
        is_the_sites = path[0] == "sites" and not name.lower().startswith(("accept", "user-agent"))
        return is_the_sites or is_credential(name)
    if path[-3:-1] == ("form", "fields"):
        return not is_identity(name)
    if path[-2:-1] and path[-2] in _NAMES:
        return False
    return _is_key(name) if "hooks" in path else names_credential(name)
