"""The options that the sweep varies, those that it does not, and which settings go together.

A *factor* is one thing that is varied, and a *row* gives a level to every factor.
"""

from dataclasses import dataclass

from svmclass.options.catalogue import OPTIONS
from svmclass.options.commands import COMMANDS

SWITCH = (False, True)
METHODS = tuple(name for name, command in COMMANDS.items() if "cv" in command.names)


@dataclass(frozen=True)
class Factor:
    """The levels of a factor, the plainest first, and the options that it sets."""

    levels: tuple
    options: tuple[str, ...]


def _from_catalogue(name):
    """Make a factor of a switch or a choice, so that a new choice joins the sweep unasked."""
    option = OPTIONS[name]
    choices = option.kind.metavar.split("|") if option.kind.metavar else SWITCH
    others = [choice for choice in choices if choice != option.default]
    return Factor((option.default, *others), (name,))


FACTORS = {
    "method": Factor(METHODS, ()),
    "target": Factor(("two", "several", "number"), ("label", "positive", "classes", "target")),
    "kernel": _from_catalogue("kernel"),
    "source": Factor(("columns", "images", "both"), ("columns", "stack")),
    "cv": Factor(("4", "3x2", "loo", "by:site"), ("cv",)),
    "confound_site": Factor(SWITCH, ("confound",)),
    "confound_age": Factor(SWITCH, ("confound",)),
    "adjust": _from_catalogue("adjust"),
    "spline": Factor(SWITCH, ("spline",)),
    "harmonise": Factor(SWITCH, ("harmonise",)),
    "group": Factor(SWITCH, ("group",)),
    "combine": _from_catalogue("combine"),
    "class_weight": _from_catalogue("class_weight"),
    "horizon": Factor(SWITCH, ("time", "horizon", "negative")),
    "criterion": Factor(("balance", "youden", "sensitivity=0.9"), ("criterion",)),
    "inner": Factor(("auto", "10"), ("inner",)),
    "ranking": Factor(SWITCH, ("no_selection",)),
    "intensity": _from_catalogue("intensity"),
    "permute_within": Factor(SWITCH, ("permute_within",)),
    "parts": Factor((None, "sources", "regions"), ("by_source", "by_region", "atlas")),
    "tangent": Factor(SWITCH, ("tangent",)),
    "change_over": Factor(SWITCH, ("change_over",)),
}

# Every allowed triple of these is in some row. Of the other factors, every allowed pair is.
SITE_FACTORS = (
    *("method", "target", "kernel", "cv"),
    *("confound_site", "confound_age", "adjust", "spline", "harmonise"),
)

_EXCUSES = {
    "Every row is run both with and without it.": ("permutations", "learning_curve"),
    "It is added to the permutations of every row that has volumes.": ("searchlight",),
    "Every cohort has its own.": ("seed",),
    "It chooses or names the subjects, before anything is fitted.": (
        *("id", "rename", "where", "exclude", "na", "skip_missing", "join", "label_visit"),
    ),
    "It is another way to read features, which are then analysed as a stack or columns are.": (
        *("subjects_dir", "measure", "template", "images", "table", "drop_columns", "mask"),
        *("derivatives", "entity"),
    ),
    "It reads numbers as the categories that the sweep writes as text.": ("categorical",),
    "It gives clusters the neighbours that the sweep's volumes have from their grid.": ("mesh",),
    "It smooths each image alone, and sees no label or confound.": ("fwhm", "smooth"),
    "It is --intensity, with the mean taken over a smaller mask.": ("reference_region",),
    "It sizes a search or an ensemble, which the sweep keeps small for speed.": (
        *("C", "gamma", "members", "features_per_subset"),
    ),
    "It fixes columns beforehand, which leaves ranking less to overfit.": ("keep",),
    "It adds or withholds an output, and changes no figure that is judged.": (
        *("describe", "size_study", "explain", "shareable"),
    ),
    "It stands in for labels at a new site, and the sweep's new sites have labels.": ("reference",),
    "It shows a finished run again, and computes nothing.": (
        *("threshold", "cmap", "format", "subject", "map", "viewer", "print_command"),
    ),
    "It says where and how to run, which changes no result.": (
        *("out", "jobs", "plugin", "plugin_arg", "work_dir", "no_report", "overwrite", "quiet"),
    ),
}
EXCUSED = {name: reason for reason, names in _EXCUSES.items() for name in names}


def _not_taken():
    """List the levels that a method has no option for. The ensemble's kernel is fixed instead."""
    return [
        {"method": method, name: level}
        for method in METHODS
        for name, factor in FACTORS.items()
        if name in OPTIONS and name not in ("target", "kernel", *COMMANDS[method].names)
        for level in factor.levels[1:]
    ]


# No row has all the levels of any of these: svmclass refuses them, or they mean nothing.
IMPOSSIBLE = (
    *_not_taken(),
    {"method": "rethreshold", "target": "number"},
    {"method": "ensemble", "target": "number"},
    {"method": "ensemble", "target": "several"},
    {"method": "ensemble", "kernel": "linear"},
    {"method": "regress", "target": "two"},
    {"method": "regress", "target": "several"},
    {"horizon": True, "target": "several"},
    {"horizon": True, "target": "number"},
    {"criterion": "sensitivity=0.9", "target": "several"},
    {"spline": True, "confound_age": False},
    {"adjust": True, "confound_site": False, "confound_age": False, "harmonise": False},
    # No training fold has the site that is left out, so only harmonising can estimate it.
    {"adjust": True, "confound_site": True, "cv": "by:site", "harmonise": False},
    {"combine": "tuned", "source": "columns"},
    {"combine": "tuned", "source": "images"},
    {"parts": "sources", "source": "columns"},
    {"parts": "sources", "source": "images"},
    {"parts": "regions", "source": "columns"},
    {"intensity": "global-mean", "source": "columns"},
    {"tangent": True, "source": "columns"},
    {"tangent": True, "parts": "regions"},
    {"tangent": True, "intensity": "global-mean"},
    {"change_over": True, "horizon": True},
    {"ranking": True, "method": "rethreshold"},
    {"ranking": True, "method": "regress"},
    {"ranking": True, "source": "images"},
    {"ranking": True, "source": "both"},
)

# Nor these, which are allowed, but would take minutes for a cohort with its permutations.
TOO_SLOW = (
    {"cv": "loo", "ranking": True},
    {"cv": "loo", "method": "ensemble", "criterion": "sensitivity=0.9"},
    {"cv": "loo", "combine": "tuned", "kernel": "rbf"},
    {"cv": "loo", "combine": "tuned", "target": "two"},
    {"cv": "loo", "combine": "tuned", "target": "several"},
    {"cv": "loo", "kernel": "rbf", "method": "rethreshold", "inner": "auto"},
    {"cv": "loo", "kernel": "rbf", "method": "regress", "inner": "auto"},
    {"cv": "loo", "kernel": "rbf", "group": True},
    {"combine": "tuned", "kernel": "rbf", "harmonise": True},
    {"ranking": True, "harmonise": True, "confound_age": True},
    *(
        {"parts": parts, **levels}
        for parts in ("sources", "regions")
        for levels in ({"cv": "loo"}, {"combine": "tuned"}, {"kernel": "rbf", "target": "several"})
    ),
)

# An RBF kernel can read what the regression on a number leaves, so svmclass may refuse these.
MAY_BE_REFUSED = {"kernel": "rbf", "adjust": True, "confound_age": True}

# Rows start from these, in which more options together than a triple could find something in noise.
KNOWN_TRAPS = (
    {"target": "number", "kernel": "linear", "source": "images", "cv": "by:site"}
    | {"harmonise": True, "confound_age": True, "adjust": False},
    {"target": "two", "kernel": "linear", "cv": "by:site", "permute_within": False}
    | {"harmonise": False, "confound_site": False, "confound_age": False, "horizon": False},
    {"method": "rethreshold", "target": "two", "kernel": "rbf", "source": "columns", "cv": "4"}
    | {"harmonise": True, "confound_age": False, "horizon": False},
    {"method": "ensemble", "source": "images", "cv": "4", "horizon": False}
    | {"confound_site": True, "confound_age": True, "adjust": True},
    {"method": "rethreshold", "target": "two", "kernel": "rbf", "source": "columns", "cv": "4"}
    | {"confound_age": True, "adjust": True, "horizon": False},
    # The reference of tangent space has seen the subject who is left out.
    {"method": "rethreshold", "target": "two", "kernel": "linear", "source": "images", "cv": "loo"}
    | {"tangent": True, "change_over": False, "harmonise": False, "horizon": False},
    # Only these models are given follow-up that differs with the target.
    {"method": "rethreshold", "target": "two", "kernel": "linear", "criterion": "balance"}
    | {"change_over": True, "cv": "4", "source": "images", "tangent": False}
    | {"permute_within": False},  # sites and follow-up together leave too few labels to move
    {"method": "regress", "kernel": "linear", "change_over": True},
)


def has(row, levels):
    """Say whether a row, whole or partly filled, has all of these levels."""
    return levels.items() <= row.items()


def describe(row):
    """Name a row by its method and those of its levels that are not the plainest."""
    words = [row["method"]]
    for name, factor in FACTORS.items():
        if name != "method" and row[name] != factor.levels[0]:
            words.append(name if row[name] is True else f"{name}={row[name]}")
    return " ".join(words)
