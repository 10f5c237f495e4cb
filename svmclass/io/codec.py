"""Frozen dataclasses to and from trees of dictionaries and lists, guided by their annotations."""

import math
import typing
from collections.abc import Mapping
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

# For each class, what a file calls its attributes. Without one, a file uses their own names.
# A key that ends in "?" is left out while its value is None or empty.
Schema = Mapping[type, Mapping[str, str]]
# A field whose default is None is left out of a tree while it is None, unless it has this.
ALWAYS = {"always": True}

# A dictionary with this has its keys beside the other fields', and takes any that are unknown.
FLATTENED = {"flattened": True}


def file_keys(unchanged: str, **renamed: str) -> dict[str, str]:
    """Return the keys that a file has for a class. If an attribute is renamed, its key moves to ``renamed``."""
    return {key: key.rstrip("?") for key in unchanged.split()} | renamed


def to_tree(value: Any, schema: Schema | None = None) -> Any:
    """Turn dataclasses into dictionaries, and tuples into lists. Arrays stay as they are."""
    if is_dataclass(value):
        value = _by_own_names(value) if schema is None else _by_schema(value, schema)
    if isinstance(value, Mapping):
        return {str(key): to_tree(item, schema) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [to_tree(item, schema) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _by_own_names(record: Any) -> dict[str, Any]:
    items: dict[str, Any] = {}
    for entry in fields(record):
        item = getattr(record, entry.name)
        if entry.metadata == FLATTENED:
            items |= {key: part for key, part in item.items() if part is not None}
        elif item is not None or entry.default is not None or entry.metadata == ALWAYS:
            items[entry.name] = item
    return items


def _by_schema(record: Any, schema: Schema) -> dict[str, Any]:
    items = {}
    for key, name in _keys(type(record), schema).items():
        item = getattr(record, name)
        if not (key.endswith("?") and (item is None or not np.size(item))):
            items[key.rstrip("?")] = item
    return items


def from_tree(
    node: Any,
    hint: Any,
    schema: Schema | None = None,
    subclasses: Mapping[type, type] | None = None,
) -> Any:
    """Return the value of the type ``hint`` that `to_tree` turned into ``node``.

    Of a union, that is the first class whose fields are all there. ``subclasses`` says which
    class to make wherever an annotation names only its base class.
    """

    def decoded(item: Any, item_hint: Any) -> Any:
        return from_tree(item, item_hint, schema, subclasses)

    if node is None or hint is Any or isinstance(node, np.ndarray):
        return math.nan if hint is float else node
    if get_origin(hint) in (UnionType, typing.Union):
        kinds = [kind for kind in get_args(hint) if kind is not NoneType]
        hint = next((kind for kind in kinds[:-1] if has_fields_of(node, kind)), kinds[-1])
    if isinstance(node, list):
        items = (decoded(item, get_args(hint)[0]) for item in node)
        return list(items) if get_origin(hint) is list else tuple(items)
    if not isinstance(node, dict):
        return hint(node) if isinstance(hint, type) and issubclass(hint, str) else node
    kind: Any = (subclasses or {}).get(hint, hint)
    if not is_dataclass(kind):
        mapping = get_origin(kind) if issubclass(get_origin(kind), dict) else dict
        return mapping({key: decoded(item, get_args(kind)[-1]) for key, item in node.items()})
    if hasattr(kind, "of_kind"):
        kind = kind.of_kind(node["kind"])
    settable = [entry.name for entry in fields(kind) if entry.init]
    names = {name: name for name in settable} if schema is None else _keys(kind, schema)
    names = {key.rstrip("?"): name for key, name in names.items()}
    given = {name: node[key] for key, name in names.items() if key in node and name in settable}
    for entry in fields(kind):
        if entry.metadata == FLATTENED:
            given[entry.name] = {key: item for key, item in node.items() if key not in names}
    hints = _hints(kind)
    return kind(**{name: decoded(item, hints[name]) for name, item in given.items()})


@cache
def _hints(kind: Any) -> dict[str, Any]:
    return get_type_hints(kind)


def has_fields_of(node: Any, kind: Any) -> bool:
    """Return whether a tree has a key for every field of a dataclass that has no default."""
    return all(
        entry.name in node
        for entry in fields(kind)
        if entry.default is MISSING and entry.default_factory is MISSING
    )


def _keys(kind: type, schema: Schema) -> Mapping[str, str]:
    keys = next(schema[base] for base in kind.__mro__ if base in schema)
    if unsaved := {entry.name for entry in fields(kind)} - {*keys.values()}:
        raise TypeError(f"The schema of {kind.__name__} would drop {unsaved}.")
    return keys
