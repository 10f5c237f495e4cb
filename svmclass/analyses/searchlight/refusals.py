"""The runs that a searchlight cannot be made of, each with the reason."""

from collections.abc import Sequence

import numpy as np

from svmclass.analyses.map_design import columns_allowed_for
from svmclass.analyses.subjects import Subjects
from svmclass.data.features.neighbourhoods import Neighbourhoods
from svmclass.data.features.places import Places
from svmclass.data.spaces.space import FeatureSpace
from svmclass.errors import InputError
from svmclass.options.spelling import option
from svmclass.words import joined

MAX_ROWS = 4000  # The test inverts a matrix with a row and a column for each.
MAX_NEIGHBOURS = 20_000


def no_images() -> InputError:
    """Return the error for a run whose features are all columns of a table."""
    return InputError(
        f"{option('searchlight')} needs surfaces or volumes, since columns have no neighbours. To "
        f"score each source alone, use {option('by_source', True)}."
    )


def check_geometry(space: FeatureSpace, places: Places) -> None:
    """Refuse images whose features have no place in mm: parcels, edges, or an unknown mesh."""
    if not space.size:
        raise no_images()
    for source, span in space.sources.items():
        is_unplaced = np.isnan(places.points[span, 0])
        if (places.vertices[span][is_unplaced] >= 0).any():
            raise InputError(
                f"{option('searchlight')} measures along the surface, and the mesh of {source} is "
                f"not known. Give its white or midthickness surface with {option('mesh')}."
            )
        if is_unplaced.any():
            raise InputError(
                f"{option('searchlight')} needs surfaces or volumes, but {source} has parcels or "
                "edges, which have no neighbours within a radius. Leave out one or the other."
            )


def check_radius(every_patch: Sequence[Neighbourhoods]) -> None:
    """Refuse a radius that reaches no neighbour, or too many."""
    for neighbourhoods in every_patch:
        named = option("searchlight", neighbourhoods.radius)
        n_features = int(np.count_nonzero(neighbourhoods.feature_at >= 0))
        if neighbourhoods.radius < neighbourhoods.spacing < np.inf:
            raise InputError(
                f"{named} reaches no neighbours, which are {neighbourhoods.spacing:.2g} mm apart. "
                "Give a larger radius in mm, such as two or three times that."
            )
        if min(neighbourhoods.typical_size, n_features) > MAX_NEIGHBOURS:
            raise InputError(
                f"{named} would put about {neighbourhoods.typical_size:,.0f} features in each "
                f"neighbourhood, and the limit is {MAX_NEIGHBOURS:,}. Give a smaller radius, or "
                "coarser images."
            )


def check_rows(count: int) -> None:
    """Refuse a cohort of too many independent subjects or groups."""
    if count > MAX_ROWS:
        raise InputError(
            f"{option('searchlight')} takes up to {MAX_ROWS:,} subjects or groups, and there are "
            f"{count:,}. Choose fewer with {option('where')}."
        )


def nothing_to_compare(subjects: Subjects) -> InputError:
    """Return the error for a target that the confounds, or the groups, leave nothing of."""
    given = columns_allowed_for(subjects)
    cause = f"allowing for {joined(given)} leaves" if given else "the groups leave"
    return InputError(
        f"{option('searchlight')} compares subjects who differ only in the target, and {cause} "
        "too few such."
    )
