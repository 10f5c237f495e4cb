"""Matching new subjects' images to the feature space of a saved model."""

from collections.abc import Sequence
from dataclasses import replace

from svmclass.data.features.layout import Slot
from svmclass.data.features.naming import order_as_trained
from svmclass.data.features.scans import Reader
from svmclass.data.sources.registry import SOURCES
from svmclass.data.spaces.space import FeatureSpace, Part
from svmclass.errors import InputError
from svmclass.options.spelling import option
from svmclass.words import listed


def with_trained_matrices(slots: Sequence[Slot], trained: FeatureSpace) -> Sequence[Slot]:
    """Return new subjects' slots with the matrices that a model read, and refuse any others."""
    if len(slots) != len(trained.parts):
        return slots  # which `space_as_trained` refuses
    named = list(slots)
    for position, part in zip(
        order_as_trained(slots, trained.parts, []), trained.parts, strict=True
    ):
        slot = slots[position]
        if part.matrix and slot.matrix not in ("", part.matrix):
            raise InputError(
                f"The model reads the matrix {part.matrix!r}, not {slot.matrix!r}. Leave out "
                f"{option('entity')} or, if that is the same measure, save it under the model's "
                "name."
            )
        named[position] = replace(slot, matrix=part.matrix or slot.matrix)
    return named


def space_as_trained(readers: list[Reader], trained: FeatureSpace) -> FeatureSpace:
    """Return a model's feature space for new scans, or refuse other images than its."""
    if len(readers) != len(trained.parts) or any(
        reader.hemi and part.hemi and reader.hemi != part.hemi
        for reader, part in zip(readers, trained.parts, strict=True)
    ):
        needed = listed(f"{part.source} {part.hemi}".strip() for part in trained.parts)
        given = listed(f"{reader.slot.source} {reader.hemi}".strip() for reader in readers)
        *others, last = (option(source.option) for source in SOURCES if source.gives_images)
        raise InputError(
            f"The model needs these images of each subject: {needed or 'none'}. "
            f"Given: {given or 'none'}. Use {', '.join(others)} or {last} as in training."
        )
    return replace(trained, parts=tuple(map(_with_scaffold, trained.parts, readers)))


def _with_scaffold(part: Part, reader: Reader) -> Part:
    """Return a model's part with the file format and scaffold of the new scans, if they fit it.

    Writing a map needs a scaffold, and a model keeps none.
    """
    new = reader.geometry
    if not new.scaffold or (new.kind, new.shape) != (part.geometry.kind, part.geometry.shape):
        return part
    if new.names != part.geometry.names:  # the nodes are in another order
        return part
    return replace(part, geometry=replace(part.geometry, format=new.format, scaffold=new.scaffold))
