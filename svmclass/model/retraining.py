"""Why a model that an earlier release trained should be trained again.

Such a model scores as it always did. Its reasons are found when a file of format 1 to 3 is read,
and are saved with any model that is adapted from it.
"""

from collections.abc import Iterator

from svmclass.model.saved import SavedModel

# The keys are saved in model files, so they must not change.
REASONS = {
    "confounds_in_features": (
        "it was harmonised with confounds, which writes each subject's confounds into their "
        "features, so its scores can follow the confounds where the features hold nothing"
    ),
    "adjusted_without_mix": (
        "it was harmonised with confounds and holds no record of its subjects' mix, so it cannot "
        "be matched to a new site (at its own sites, adjusting took those confounds out again)"
    ),
    "censored_left_out": (
        "anyone who was censored before the horizon was left out of its training, which makes its "
        "risks too high"
    ),
    "kernel_reads_confounds": (
        "its RBF kernel can read what adjusting or harmonising left of a site or a confound"
    ),
    "unknown_mix": (
        "it was adapted to a site without knowing that site's mix of subjects, so any way in "
        "which they differed from the training cohort was removed from their scores"
    ),
}


def reasons_to_retrain(model: SavedModel) -> tuple[str, ...]:
    """Return why a model of format 1 to 3 should be trained again, as keys of `REASONS`."""
    reasons = []
    harmonisation = model.harmonisation
    if harmonisation and harmonisation.covariates:
        regressed_out = model.confounds.summary.names if model.confounds else ()
        is_adjusted = set(harmonisation.covariates.summary.names) <= set(regressed_out)
        reasons.append("adjusted_without_mix" if is_adjusted else "confounds_in_features")
    if model.label.horizon is not None:
        reasons.append("censored_left_out")
    if model.confounds and not model.is_linear:
        reasons.append("kernel_reads_confounds")
    if harmonisation and len(harmonisation.sites) > len(model.training_sites):
        reasons.append("unknown_mix")
    return tuple(reasons)


def retraining_warnings(model: SavedModel) -> Iterator[str]:
    """Yield one warning that lists why a model should be trained again, if it should."""
    if model.retrain_because:
        reasons = "; and ".join(REASONS.get(key, key) for key in model.retrain_because)
        yield (
            f"This model is from an earlier svmclass, and should be trained again: {reasons}. "
            "`svmclass rerun` repeats its training from that run's folder."
        )
