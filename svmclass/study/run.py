"""The two methods, each from a study to its result files."""

from pathlib import Path
from typing import Any

import numpy as np

from svmclass.arrays import Floats
from svmclass.io.model import write_model
from svmclass.io.results import write_json, write_tsv
from svmclass.methods import ensemble, rethreshold
from svmclass.methods.size_study import study_sizes
from svmclass.metrics.intervals import group_resamples, pair_mean
from svmclass.study.final_model import ensemble_model, rethresholded_model
from svmclass.study.study import Study
from svmclass.study.summary import (
    ResultFiles,
    add_calibration,
    score_metrics,
    summarise,
    write_predictions,
)


def run_rethreshold(study: Study, folder: Path) -> ResultFiles:
    grid, positive, groups = study.grid, study.positive, study.splitting.groups
    result = rethreshold.cross_validate(
        study.sample, positive, grid, study.splitting, study.threads
    )
    model = rethresholded_model(study)
    inner = "loo" if grid.leaves_one_out(positive.size, study.settings.adjust) else "10"
    summary = summarise(
        study, result, kernel=grid.kernel, C=grid.Cs, gamma=grid.gammas, inner_cv=inner
    )
    summary["plain"] = score_metrics(positive, result.by_repeat(result.plain_score), groups)
    summary["final_model"] = {"C": model.C, "gamma": model.gamma, "threshold": model.threshold}
    if result.pair_wins is not None:
        resamples = group_resamples(groups)
        summary["model"]["leave_pair_out_auc"] = pair_mean(result.pair_wins, positive, resamples)
    if result.all_tied.any():
        summary["warnings"].append(
            f"{grid.tie_warning} It held for {result.all_tied.sum()} of {result.all_tied.size} "
            "held-out scores, which count as negative."
        )
    names = ("C", "gamma", "plain_score", "plain_predicted")
    return ResultFiles(
        write_predictions(folder, study, result, **{name: getattr(result, name) for name in names}),
        write_json(folder / "metrics.json", summary),
        write_model(folder / "model.npz", model),
    )


def run_ensemble(study: Study, folder: Path) -> ResultFiles:
    sample, positive = study.sample, study.positive
    recipe, splitting = study.recipe, study.splitting
    result = ensemble.cross_validate(sample, positive, recipe, splitting, study.threads)
    trained = ensemble.train(
        sample, positive, study.everyone, recipe, splitting.groups, splitting.seed, study.threads
    )
    members = trained.ensemble.members
    summary = summarise(
        study,
        result,
        members=recipe.members,
        selection=trained.ranking is not None,
        features_per_subset=recipe.features_per_subset,
        keep=[sample.table.names[k] for k in recipe.keep] if sample.table else [],
        widths=members[0].expansion.widths.size,
    )
    names = ("score", "probability", "votes")
    columns = {name: result.by_repeat(getattr(result, name)) for name in names}
    add_calibration(summary, positive, columns, splitting.groups)
    flat = result.per_fold(result.flat_sigmoids)
    summary["flat_sigmoids"] = {"count": flat.sum(), "of": flat.size * recipe.members}
    summary["final_model"] = {
        "threshold": trained.ensemble.threshold,
        "risk_at_threshold": np.mean(
            [m.sigmoid(np.array(trained.ensemble.threshold)) for m in members]
        ),
        "flat_sigmoids": sum(member.sigmoid.slope == 0 for member in members),
    }
    if flat.any():
        summary["warnings" if flat.mean() > recipe.members / 4 else "notes"].append(
            f"{flat.sum()} of the folds' {flat.size * recipe.members} sigmoids came out reversed, "
            "a sign of weak data, and were held flat at the prevalence."
        )
    if trials := study.settings.size_study:
        summary["size_study"] = study_sizes(
            sample, positive, recipe, splitting, trials, study.threads
        )
    ranking_file = None
    if sample.table:
        ranked = summary["features"] = _ranked_features(sample.table.names, trained, result)
        table = {name: [row[name] for row in ranked] for name in ranked[0]}
        ranking_file = write_tsv(folder / "features.tsv", table)
    return ResultFiles(
        write_predictions(
            folder, study, result, probability=result.probability, votes=result.votes
        ),
        write_json(folder / "metrics.json", summary),
        write_model(folder / "model.npz", ensemble_model(study, trained)),
        ranking_file,
    )


def _ranked_features(
    names: tuple[str, ...], trained: ensemble.Trained, result: ensemble.EnsembleResult
) -> list[dict[str, Any]]:
    """Without ranking, every column is always selected."""
    frequency: Floats = np.ones(len(names))
    kept = in_folds = frequency
    if trained.ranking and result.kept is not None:
        frequency, kept = trained.ranking.frequency, trained.ranking.kept * 1.0
        in_folds = result.per_fold(result.kept).mean(axis=0)
    return [
        {
            "feature": names[k],
            "frequency": frequency[k],
            "selected": int(kept[k]),
            "fold_share": in_folds[k],
        }
        for k in np.argsort(-frequency, kind="stable")
    ]
