"""The step that calls the user's own function.

Its file's text is kept with the job's version and run from there, so that `_spec` names the code
that made a record, whatever has happened to the file since.
"""

import ast
import hashlib
import importlib
import inspect
import sys
import tokenize
import traceback
from collections.abc import Callable
from contextlib import redirect_stdout
from decimal import Decimal
from functools import cached_property, partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field, field_validator, model_validator

from crawl_assets.jobs.fields import ColumnName
from crawl_assets.jobs.text import brief, suggest
from crawl_assets.plugins import Settings, Step

if TYPE_CHECKING:
    import polars as pl

MAX_SOURCE_BYTES = 2**20


class StepError(ValueError):
    """A step cannot be used, or gave something that its table cannot take."""


class Python(Step):
    """Calls your function, which has no time limit. Its file is kept with the job's version.

    Under `per: record` it takes a dict, and returns the values to set, `{"_reject": WORD}`, or None
    to drop the record. Under `batch` or `crawl` it takes a polars frame, and returns `_row` and the
    columns to set. An exception rejects the records at fault as `error`, but under `crawl` it fails
    the crawl. Batches vary, so treat each record on its own.
    """

    class Options(Settings):
        function: str = Field(description="FILE.py:NAME, from the job's folder, or MODULE:NAME.")
        adds: dict[ColumnName, str] = Field({}, description="New columns, with their types.")
        per: Literal["record", "batch", "crawl"] = Field(
            "record", description="It is given a dict, or a polars frame of some or all records."
        )

        @model_validator(mode="before")
        @classmethod
        def _from_name(cls, value: Any) -> Any:
            return {"function": value} if isinstance(value, str) else value

        @field_validator("function")
        @classmethod
        def _names_both(cls, text: str) -> str:
            place, _, name = text.rpartition(":")
            if not place or not name.isidentifier():
                raise ValueError(f"{brief(text)} must look like steps.py:tidy or my.module:tidy")
            return text

    @property
    def whole_crawl(self) -> bool:  # type: ignore[override]
        return bool(self.options.per == "crawl")

    def adds(self) -> dict[str, str]:
        return dict(self.options.adds)

    def pin(self, folder: str) -> dict[str, Any]:
        place, _, name = self.options.function.rpartition(":")
        try:
            with redirect_stdout(sys.stderr):
                code = (_of_file if place.endswith(".py") else _of_module)(folder, place, name)
                function = _load(code)
        except StepError:
            raise
        except (Exception, SystemExit) as error:
            raise ValueError(f"{place} does not load: {explain(error)}") from None
        try:
            inspect.signature(function).bind(None)
        except TypeError:
            raise ValueError(f"{name} must take one argument") from None
        if inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function):
            raise ValueError(f"{name} must be a plain function, with no async and no yield")
        digest = hashlib.sha256(f"{code['name']}\n{_bare(code['text'])}".encode()).hexdigest()
        return super().pin(folder) | {"code": code, "digest": digest, "per": self.options.per}

    @cached_property
    def function(self) -> Callable[[Any], Any]:
        return _load(self.pinned["code"])

    def run(self, records: "pl.DataFrame") -> Any:
        if self.options.per != "record":
            return self.function(records)
        import pyarrow as pa

        before = records.to_arrow().to_pylist()
        after = [self._outcome(record) for record in records.to_arrow().to_pylist()]
        columns = {}
        for name in dict.fromkeys(name for record in after for name in record):
            old = [record.get(name) for record in before]
            new = [one.get(name, value) for one, value in zip(after, old, strict=True)]
            if name == "_row" or new != old:
                columns[name] = pa.array(_alike(new))
        return pa.table(columns)

    def _outcome(self, record: dict[str, Any]) -> dict[str, Any]:
        row = {"_row": record.pop("_row")}
        try:
            result = self.function(record)
        except (Exception, SystemExit) as error:
            return row | {"_reject": "error", "_cause": explain(error)}
        if result is None:
            return row | {"_reject": "dropped", "_cause": "the function returned None"}
        if not isinstance(result, dict):
            cause = f"the function must return a dict or None, not {type(result).__name__}"
            return row | {"_reject": "error", "_cause": cause}
        return result | row


def _alike(values: list[Any]) -> list[Any]:
    """Arrow takes no mixture of decimals and other numbers, and no more than 76 digits."""
    if not any(isinstance(value, Decimal) for value in values):
        return values
    return [
        Decimal(f"{value:.10f}") if isinstance(value, Decimal | float) else value
        for value in values
    ]


def explain(error: BaseException) -> str:
    """With the last line of the user's own code that it passed through."""
    if isinstance(error, StepError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    own = [f for f in frames if not any(part in f.filename for part in _NOT_THE_USERS)]
    where = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    text = str(error).strip().partition("\n")[0][:500]
    return f"{type(error).__name__}: {text}{where}".encode(errors="replace").decode()


_NOT_THE_USERS = ("/crawl_assets/", "/lib/python", "<frozen", "pyarrow/")


def _of_file(folder: str, place: str, name: str) -> dict[str, str]:
    path = Path(folder) / Path(place).expanduser()
    if not path.is_file():
        raise StepError(f"{path} does not exist; paths start from the job file's folder")
    return {"name": name, "text": _text(path), "file": str(path), "folder": str(path.parent)}


def _of_module(folder: str, place: str, name: str) -> dict[str, str]:
    _let_import_from(folder)
    module = importlib.import_module(place)
    function = _function(module, name)
    # A package may only pass the function on from the module that holds its code.
    home = inspect.getmodule(function)
    if home and getattr(home, own := getattr(function, "__name__", ""), None) is function:
        module, name = home, own
    file = inspect.getsourcefile(module)
    if file is None:
        raise StepError(f"{module.__name__} has no Python source")
    code = {"name": name, "text": _text(Path(file)), "file": file, "folder": folder}
    return code | {"package": module.__package__ or ""}


def _text(path: Path) -> str:
    if path.stat().st_size > MAX_SOURCE_BYTES:
        raise StepError(f"{path} is larger than {MAX_SOURCE_BYTES >> 20} MiB")
    with tokenize.open(path) as file:
        return file.read()


def _let_import_from(folder: str) -> None:
    if folder not in sys.path:
        sys.path.append(folder)  # last, so that no file there can stand in for a library


def _function(module: ModuleType, name: str) -> Callable[[Any], Any]:
    functions = {known: value for known, value in vars(module).items() if callable(value)}
    functions.pop("print", None)
    if name not in functions:
        file = Path(module.__file__ or "").name
        raise StepError(f"{file} has no function {name}; {suggest(name, functions)}")
    return functions[name]


def _load(code: dict[str, str]) -> Callable[[Any], Any]:
    identity = hashlib.sha256(f"{code['file']}\n{code['text']}".encode()).hexdigest()[:16]
    module = sys.modules.get(name := f"_crawl_step_{identity}")
    if module is None:
        _let_import_from(code["folder"])
        module = sys.modules[name] = ModuleType(name)
        module.__file__, module.__package__ = code["file"], code.get("package")
        # Standard output carries results, or the journal.
        vars(module)["print"] = partial(print, file=sys.stderr)
        try:
            exec(compile(code["text"], code["file"], "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return _function(module, code["name"])


def _bare(text: str) -> str:
    """The code without its comments, docstrings and layout."""
    tree = ast.parse(text)
    for node in ast.walk(tree):
        can_have = isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef)
        if can_have and ast.get_docstring(node) is not None:  # type: ignore[arg-type]
            del node.body[0]  # type: ignore[attr-defined]
    return ast.unparse(tree)
