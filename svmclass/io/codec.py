"""Conversion of frozen dataclasses to and from trees of dictionaries and lists.

A tree is what JSON can hold, except that it may also contain arrays. Reading one back is guided by
the dataclasses' type annotations.
"""

import math
import typing
from collections.abc import Mapping
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

# For each class, a mapping from a file's keys to the attributes that they hold. A key that ends in
# "?" is left out while its value is None or empty. Without a schema, the keys are the field names.
Schema = Mapping[type, Mapping[str, str]]

# A field whose default is None is left out of a tree while it is None, unless it has this metadata.
ALWAYS = {"always": True}

# A dictionary field with this metadata is stored with its keys beside those of the other fields.
# When the tree is read, the dictionary takes every key that is not a field's.
FLATTENED = {"flattened": True}

_LEAVES = {str, int, float, bool, NoneType}


def file_keys(unchanged: str, **renamed: str) -> dict[str, str]:
    """Return one class's entry in a `Schema`: a mapping from a file's keys to attribute names.

    ``unchanged`` lists, with spaces between them, the keys that are also their attributes' names.
    When an attribute is renamed, its key moves to ``renamed``, as ``old_key="new_attribute"``.
    """
    return {key: key.rstrip("?") for key in unchanged.split()} | renamed


def to_tree(value: Any, schema: Schema | None = None) -> Any:
    """Turn dataclasses into dictionaries, and tuples into lists, recursively. Arrays are kept."""
    if type(value) in _LEAVES:
        return value
    if is_dataclass(value):
        value = _items_by_field(value) if schema is None else _items_by_schema(value, schema)
    if isinstance(value, Mapping):
        return {str(key): to_tree(item, schema) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [to_tree(item, schema) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _items_by_field(record: Any) -> dict[str, Any]:
    """Return a dataclass's values by field name, leaving out optional fields that are None."""
    items: dict[str, Any] = {}
    for entry in fields(record):
        item = getattr(record, entry.name)
        if entry.metadata == FLATTENED:
            items |= {key: part for key, part in item.items() if part is not None}
        elif item is not None or entry.default is not None or entry.metadata == ALWAYS:
            items[entry.name] = item
    return items


def _items_by_schema(record: Any, schema: Schema) -> dict[str, Any]:
    """Return a dataclass's values under a schema's keys, leaving out empty optional ones."""
    items = {}
    for key, name in _schema_entry(type(record), schema).items():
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
    """Rebuild the typed value that `to_tree` turned into dictionaries and lists.

    Parameters
    ----------
    node : object
        The tree, or a branch or leaf of it.
    hint : type annotation
        The type to rebuild. For a union, this is the first class whose required fields are all in
        ``node``. A class with an ``of_kind`` method picks its subclass from ``node["kind"]``.
    schema : Schema, optional
        The schema that the tree was written with.
    subclasses : mapping of type to type, optional
        The class to make wherever an annotation names only its base class.

    Returns
    -------
    object
        A value of the type ``hint``. None becomes NaN where ``hint`` is ``float``.
    """
    if type(node) is hint:
        return node

    def decoded(item: Any, item_hint: Any) -> Any:
        return from_tree(item, item_hint, schema, subclasses)

    if node is None or hint is Any or isinstance(node, np.ndarray):
        return math.nan if hint is float else node
    if kinds := _alternatives(hint):
        hint = next((kind for kind in kinds[:-1] if has_fields_of(node, kind)), kinds[-1])
    if isinstance(node, list):
        item_hint = get_args(hint)[0] if node else None
        items = [from_tree(item, item_hint, schema, subclasses) for item in node]
        return items if get_origin(hint) is list else tuple(items)
    if not isinstance(node, dict):
        return hint(node) if isinstance(hint, type) and issubclass(hint, str) else node
    kind: Any = (subclasses or {}).get(hint, hint)
    if not is_dataclass(kind):
        mapping = get_origin(kind) if issubclass(get_origin(kind), dict) else dict
        item_hint = get_args(kind)[-1]
        return mapping({key: decoded(item, item_hint) for key, item in node.items()})
    if hasattr(kind, "of_kind"):
        kind = kind.of_kind(node["kind"])
    hints = _type_hints(kind)
    arguments = _constructor_arguments(node, kind, schema)
    return kind(**{name: decoded(item, hints[name]) for name, item in arguments.items()})


def _constructor_arguments(
    node: dict[str, Any], kind: Any, schema: Schema | None
) -> dict[str, Any]:
    """Return the branches of a tree, keyed by the dataclass fields that they are to fill."""
    settable = [entry.name for entry in fields(kind) if entry.init]
    names = {name: name for name in settable} if schema is None else _schema_entry(kind, schema)
    names = {key.rstrip("?"): name for key, name in names.items()}
    arguments = {name: node[key] for key, name in names.items() if key in node and name in settable}
    for entry in fields(kind):
        if entry.metadata == FLATTENED:
            arguments[entry.name] = {key: item for key, item in node.items() if key not in names}
    return arguments


@cache
def _alternatives(hint: Any) -> list[Any]:
    """Return the types of a union other than None, or no types for any other annotation."""
    is_union = get_origin(hint) in (UnionType, typing.Union)
    return [kind for kind in get_args(hint) if kind is not NoneType] if is_union else []


@cache
def _type_hints(kind: Any) -> dict[str, Any]:
    return get_type_hints(kind)


def has_fields_of(node: Any, kind: Any) -> bool:
    """Return whether a tree has a key for every field of a dataclass that has no default."""
    return all(
        entry.name in node
        for entry in fields(kind)
        if entry.default is MISSING and entry.default_factory is MISSING
    )


def _schema_entry(kind: type, schema: Schema) -> Mapping[str, str]:
    """Return a schema's keys for a dataclass or its nearest base. Refuse keys that omit a field."""
    keys = next(schema[base] for base in kind.__mro__ if base in schema)
    if unsaved := {entry.name for entry in fields(kind)} - {*keys.values()}:
        raise TypeError(f"The schema of {kind.__name__} would drop {unsaved}.")
    return keys
