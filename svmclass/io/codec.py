"""Frozen dataclasses to and from trees of dictionaries and lists, guided by their annotations."""

import dataclasses
import math
import typing
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

# For each class, what a file calls its attributes. Without one, a file uses their own names.
# A key that ends in "?" is left out while its value is None or empty.
Schema = Mapping[type, Mapping[str, str]]
# A field whose default is None is left out of a tree while it is None, unless it has this.
ALWAYS = {"always": True}


def to_tree(value: Any, schema: Schema | None = None) -> Any:
    """Arrays, and other values that are no containers, stay as they are."""
    if is_dataclass(value):
        if schema is None:
            value = {
                entry.name: item
                for entry in fields(value)
                if (item := getattr(value, entry.name)) is not None
                or entry.default is not None
                or entry.metadata == ALWAYS
            }
        else:
            items = {key: getattr(value, name) for key, name in _keys(type(value), schema).items()}
            value = {
                key.rstrip("?"): item
                for key, item in items.items()
                if not key.endswith("?") or np.size(() if item is None else item)
            }
    if isinstance(value, Mapping):
        return {str(key): to_tree(item, schema) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [to_tree(item, schema) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def from_tree(node: Any, hint: Any, schema: Schema | None = None) -> Any:
    """The value of the type ``hint``. Of a union, the first class whose fields are all there."""
    if node is None or hint is Any or isinstance(node, np.ndarray):
        return math.nan if hint is float else node
    if get_origin(hint) in (UnionType, typing.Union):
        kinds = [kind for kind in get_args(hint) if kind is not NoneType]
        hint = next((kind for kind in kinds[:-1] if _is_complete(node, kind)), kinds[-1])
    if isinstance(node, list):
        items = (from_tree(item, get_args(hint)[0], schema) for item in node)
        return list(items) if get_origin(hint) is list else tuple(items)
    if not isinstance(node, dict):
        return hint(node) if isinstance(hint, type) and issubclass(hint, str) else node
    if not is_dataclass(hint):
        return {key: from_tree(item, get_args(hint)[1], schema) for key, item in node.items()}
    kind: Any = hint
    if hasattr(kind, "of_kind"):
        kind = kind.of_kind(node["kind"])
    hints, settable = _hints(kind), [entry.name for entry in fields(kind) if entry.init]
    names = {name: name for name in settable} if schema is None else _keys(kind, schema)
    names = {key.rstrip("?"): name for key, name in names.items()}
    given = {name: node[key] for key, name in names.items() if key in node and name in settable}
    return kind(**{name: from_tree(item, hints[name], schema) for name, item in given.items()})


@cache
def _hints(kind: Any) -> dict[str, Any]:
    return get_type_hints(kind)


def _is_complete(node: Any, kind: Any) -> bool:
    return all(entry.name in node for entry in fields(kind) if entry.default is dataclasses.MISSING)


def _keys(kind: type, schema: Schema) -> Mapping[str, str]:
    keys = next(schema[base] for base in kind.__mro__ if base in schema)
    if unsaved := {entry.name for entry in fields(kind)} - {*keys.values()}:
        raise TypeError(f"The schema of {kind.__name__} would drop {unsaved}.")
    return keys
