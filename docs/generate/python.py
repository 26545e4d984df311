"""The public names, from their signatures and docstrings as the source has them."""

import ast
import inspect
from collections.abc import Iterator
from importlib import import_module
from typing import Any

from docs.generate.markdown import fenced, prose

# Each with its public names, where it has no `__all__`.
MODULES = {
    "crawl_assets": (),
    "crawl_assets.plugins": (),
    "crawl_assets.export.exporter": ("Delivery", "Exporter"),
    "crawl_assets.jobs.values": ("Section",),
    "crawl_assets.sdk": (),
    "crawl_assets.web.http": (),
    "crawl_assets.web.http.transport": ("GuardedTransport",),
}
Function = ast.FunctionDef | ast.AsyncFunctionDef


def _signature(node: Function, name: str) -> str:
    node.args.args = [one for one in node.args.args if one.arg not in ("self", "cls")]
    returns = f" -> {ast.unparse(node.returns)}" if node.returns else ""
    awaited = "async " if isinstance(node, ast.AsyncFunctionDef) else ""
    is_property = any("property" in ast.unparse(one) for one in node.decorator_list)
    arguments = "" if is_property else f"({ast.unparse(node.args)})"
    return f"{awaited}{name}{arguments}{returns}".replace("'", "")


def _class(node: ast.ClassDef, source: str) -> Iterator[str]:
    yield prose(ast.get_docstring(node))
    lines = source.splitlines()
    attributes = [
        line.removeprefix("    ")
        for one in node.body
        if isinstance(one, ast.AnnAssign) and not ast.unparse(one.target).startswith("_")
        for line in lines[one.lineno - 1 : one.end_lineno]
    ]
    bases = f"({', '.join(map(ast.unparse, node.bases))})" if node.bases else ""
    if attributes or bases:
        yield fenced("python", f"class {node.name}{bases}:", *(f"    {a}" for a in attributes))
    for one in node.body:
        if not isinstance(one, Function) or ".setter\n" in ast.unparse(one):
            continue
        if one.name[0] != "_" or one.name == "__init__":
            name = f"{node.name}.{one.name}".removesuffix(".__init__")
            yield from (fenced("python", _signature(one, name)), prose(ast.get_docstring(one)))


def _entry(name: str, value: Any) -> Iterator[str]:
    yield f"### {name}"
    if getattr(value, "__name__", "") != name:  # another name for a type
        kinds = getattr(value, "__args__", [value])
        yield fenced("python", f"{name} = {' | '.join(one.__name__ for one in kinds)}")
        return
    (node,) = ast.parse(source := inspect.getsource(value)).body
    if isinstance(node, ast.ClassDef):
        yield from _class(node, source)
    elif isinstance(node, Function):
        yield from (fenced("python", _signature(node, name)), prose(ast.get_docstring(node)))


def page() -> Iterator[str]:
    yield from ("# Python", "Later versions keep these names. Any other may change.")
    for path, names in MODULES.items():
        module = import_module(path)
        yield f"## {path}"
        for name in names or module.__all__:
            yield from _entry(name, getattr(module, name))
