"""A job as YAML with its defaults written out, and its credentials left out."""

import io
from typing import Any

from pydantic import BaseModel, BeforeValidator
from ruamel.yaml import YAML
from ruamel.yaml.representer import SafeRepresenter

from crawl_assets.jobs.masking import masked
from crawl_assets.jobs.model import Job
from crawl_assets.jobs.plugins import Use
from crawl_assets.jobs.shape import keys_of
from crawl_assets.jobs.sources import Selector
from crawl_assets.jobs.values import SecretRef, parse_bytes, parse_seconds, show_bytes, show_seconds

_READABLE: dict[Any, Any] = {parse_seconds: show_seconds, parse_bytes: show_bytes}


class _Representer(SafeRepresenter):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_secret(self, value: SecretRef) -> Any:
        return self.represent_scalar("!secret", value.secret)

    def represent_text(self, value: str) -> Any:
        # Unquoted, curly quotes and no-break spaces would be taken for an editor's slips.
        return self.represent_scalar(
            "tag:yaml.org,2002:str", value, None if value.isascii() else '"'
        )


_Representer.add_representer(SecretRef, _Representer.represent_secret)
_Representer.add_representer(str, _Representer.represent_text)


def show_job(job: Job) -> str:
    document = _plain(job, only_set=False)
    # A site overrides only the keys that it names, so a default there would change the job.
    document["sites"] = _plain(job.sites, only_set=True)
    yaml = YAML(typ="safe", pure=True)
    yaml.Representer = _Representer
    yaml.default_flow_style = False
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.width = 2**20
    yaml.indent(mapping=2, sequence=4, offset=2)
    text = io.StringIO()
    yaml.dump(masked(document), text)
    return text.getvalue()


def _plain(value: Any, only_set: bool) -> Any:
    if isinstance(value, dict):
        return {key: _plain(entry, only_set) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(entry, only_set) for entry in value]
    if not isinstance(value, BaseModel) or isinstance(value, SecretRef):
        return value
    section = _plain(value.model_extra or {}, only_set)
    for name, field in type(value).model_fields.items():
        entry = _plain(getattr(value, name), only_set)
        is_set = name in value.model_fields_set
        if (only_set and not is_set) or (field.alias or name) not in keys_of(type(value)):
            continue
        # A field has some twenty keys, and those that it does not use would bury the rest.
        is_unused = entry in (None, [], {}) or not (entry or is_set)
        is_terse = isinstance(value, Selector | Use) and not only_set
        if is_terse and is_unused and entry == field.default:
            continue
        for rule in field.metadata:
            if isinstance(rule, BeforeValidator) and rule.func in _READABLE:
                entry = _READABLE[rule.func](entry)
        section[field.alias or name] = entry
    return section
