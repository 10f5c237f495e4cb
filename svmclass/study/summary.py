"""What both methods write: the predictions table, and the shared parts of ``metrics.json``."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from svmclass import __version__
from svmclass.arrays import Bools, Floats
from svmclass.cohort.record import Cohort
from svmclass.evaluation.baselines import cross_validate_baseline
from svmclass.evaluation.confounds import gaps_that_follow, report_confound, stratum
from svmclass.evaluation.folds import HeldOut
from svmclass.io.results import plain, write_tsv
from svmclass.io.space import TABLE_SOURCE, FeatureSpace
from svmclass.kernels.coding import Columns
from svmclass.kernels.fold import Sample
from svmclass.metrics.binary import auc_difference, binary_metrics
from svmclass.metrics.calibration import calibration, risk_bins
from svmclass.metrics.intervals import group_resamples
from svmclass.study.study import Study
from svmclass.words import listed


@dataclass(frozen=True)
class ResultFiles:
    predictions_file: Path
    metrics_file: Path
    model_file: Path | None = None
    ranking_file: Path | None = None


def write_predictions(folder: Path, study: Study, result: HeldOut, **more: np.ndarray) -> Path:
    entries = study.cohort.used
    return write_tsv(
        folder / "predictions.tsv",
        {
            "subject": [entries[k].subject for k in result.subject],
            "label": [entries[k].label for k in result.subject],
            "truth": result.truth,
            "predicted": result.predicted,
            "score": result.score,
            "offset": result.offset,
            "repeat": result.repeat,
            "fold": result.fold,
            **more,
        },
    )


def score_metrics(positive: Bools, scores: Floats, groups: np.ndarray | None) -> dict[str, Any]:
    return dict(plain(binary_metrics(positive, scores > 0, scores, groups=groups)))


def add_calibration(
    summary: dict[str, Any],
    positive: Bools,
    columns: Mapping[str, Floats],
    groups: np.ndarray | None,
) -> None:
    """``columns`` has the score, probability and votes, each (repeats, n)."""
    resamples = group_resamples(groups)
    probability, votes, scores = columns["probability"], columns["votes"], columns["score"]
    summary["model"] |= plain(calibration(positive, probability, votes, resamples))
    summary["risk_bins"] = {
        "platt": risk_bins(positive, probability, scores, resamples),
        "votes": risk_bins(positive, votes, scores, resamples),
    }


def describe_cohort(cohort: Cohort, positive: Bools, groups: np.ndarray | None) -> dict[str, Any]:
    return {
        "positive": cohort.label.positive_name,
        "negative": cohort.label.negative_name,
        "positives": int(positive.sum()),
        "negatives": int((~positive).sum()),
        "subjects": len(cohort.used),
        "groups": None if groups is None else np.unique(groups).size,
        "rows": sum(entry.in_table for entry in cohort.entries),
        "left_out": [
            {"subject": entry.subject, "reason": entry.reason}
            for entry in cohort.entries
            if entry.reason and entry.in_table
        ],
        "simulated": cohort.simulated,
    }


def describe_features(space: FeatureSpace | None, table: Columns | None) -> dict[str, Any]:
    space = space or FeatureSpace()
    counts = {source: span.stop - span.start for source, span in space.sources.items()}
    return {
        "features": counts | ({TABLE_SOURCE: len(table.names)} if table else {}),
        "freesurfer": space.freesurfer,
        "intensity": space.intensity,
        "version": __version__,
    }


def summarise(study: Study, result: HeldOut, **method_settings: object) -> dict[str, Any]:
    settings, splitting, positive = study.settings, study.splitting, study.positive
    scores, groups = result.by_repeat(result.score), splitting.groups
    summary: dict[str, Any] = {
        "model": score_metrics(positive, scores, groups),
        "baselines": _baselines(study, scores),
        "cohort": describe_cohort(study.cohort, positive, groups),
        "analysis": {
            "method": settings.method,
            "cv": settings.cv.lower() if splitting.sites is None else _site_design(settings.cv),
            "group": None if groups is None else study.cohort.group or "group",
            "fingerprint": study.fingerprint,
            "criterion": settings.criterion,
            "adjusted_for": study.confounds.names if settings.adjust and study.confounds else [],
            "seed": settings.seed,
            "routes": sorted({entry.route for entry in study.cohort.used} - {""}),
            **method_settings,
            **describe_features(study.store.space if study.store else None, study.kernel.table),
        },
        "warnings": list(study.cohort.warnings),
        "notes": list(study.cohort.notes),
    }
    if settings.method == "ensemble" or settings.kernel == "rbf":
        summary["warnings"] += _rbf_warnings(study.sample)
    if not splitting.leaves_one_out:
        summary["folds"] = [
            {"repeat": repeat, "fold": fold}
            | plain(
                stratum(
                    _fold_name(study, own == fold, fold), own == fold, positive, row[None], groups
                )
            )
            for repeat, (own, row) in enumerate(
                zip(result.by_repeat(result.fold), scores, strict=True)
            )
            for fold in range(own.max() + 1)
        ]
    if study.confounds:
        summary["confounds"] = {
            name: report_confound(
                study.confounds.pick([k]), positive, scores, groups, settings.criterion
            )
            for k, name in enumerate(study.confounds.names)
        }
    return summary


def _rbf_warnings(sample: Sample) -> Iterator[str]:
    """What regression leaves of a confound, and only a nonlinear kernel can read."""
    if sample.design is None:
        return
    if sample.table and (gaps := gaps_that_follow(sample.table, sample.design)):
        yield (
            f"Which values are missing follows the confounds in {listed(gaps, 6)}. An RBF kernel "
            "reads that despite --adjust, so this result may be the confounds' alone. Use "
            "--drop-columns, or the linear SVM."
        )
    if sample.gram is not None:
        yield (
            "After --adjust, an RBF kernel can score below chance on images of thousands of "
            "independent values, such as unsmoothed ones. Compare with the linear SVM."
        )


def _site_design(cv: str) -> str:
    return f"by:{cv[3:] if cv.lower().startswith('by:') else 'fold'}"


def _fold_name(study: Study, members: Bools, fold: int) -> str:
    sites = study.splitting.sites
    return str(fold if sites is None else sites[members][0])


def _baselines(study: Study, scores: Floats) -> dict[str, Any]:
    means, table = study.kernel.image_means, study.kernel.table
    rivals = {
        "mean" if len(means) == 1 else f"mean_{source}": Columns.numeric(values[:, None])
        for source, values in means.items()
    } | ({"logistic_regression": table} if table else {})
    baselines, groups = {}, study.splitting.groups
    for name, columns in rivals.items():
        rival = cross_validate_baseline(
            columns,
            study.positive,
            study.splitting,
            study.settings.criterion,
            study.sample.design,
            study.threads,
        )
        own = rival.by_repeat(rival.score)
        lead = auc_difference(study.positive, scores, own, groups)
        baselines[name] = score_metrics(study.positive, own, groups) | {"auc_difference": lead}
    return baselines
