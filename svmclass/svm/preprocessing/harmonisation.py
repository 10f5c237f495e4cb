"""Harmonising sites by ComBat, as a step of preprocessing."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from typing_extensions import override

from svmclass.arrays import Bools, Floats, Ints
from svmclass.errors import InputError
from svmclass.io.codec import Schema, file_keys
from svmclass.io.names import Names
from svmclass.options.catalogue import Options
from svmclass.options.kinds import CvScheme
from svmclass.references import Bibliography
from svmclass.svm.preprocessing.alignment import align_columns
from svmclass.svm.preprocessing.coding import TABLE_SOURCE, Columns
from svmclass.svm.preprocessing.combat import Chunks, Combat, TargetEffect
from svmclass.svm.preprocessing.confounds import Coding, Confounding
from svmclass.svm.preprocessing.site_matching import SiteAdaptation, TrainingMix
from svmclass.svm.preprocessing.step import ChunkedImages, Features, Step, TransformedImages
from svmclass.words import joined

MIN_AT_NEW_SITE = 5  # subjects needed to estimate a site that training lacked


def image_chunks(images: ChunkedImages, rows: Bools) -> Chunks:
    """Return the image features of the subjects ``rows`` as chunks for `Combat`, read lazily."""
    return ((source, images.read(chunk)[rows]) for source, chunk in images.chunks())


def table_chunks(table: Columns, rows: Bools, training: bool = True) -> Chunks:
    """Return the table columns of the subjects ``rows`` as a single chunk for `Combat`.

    With ``training``, categorical columns and those with under three values are set to NaN. They
    have no spread to harmonise, and ComBat then leaves them as they are.
    """
    values = table.values[rows]
    if training:
        n_increases = np.count_nonzero(np.diff(np.sort(values, axis=0), axis=0) > 0, axis=0)
        is_categorical = np.array([bool(levels) for levels in table.levels])
        values = np.where((n_increases < 2) | is_categorical, np.nan, values)
    return [(TABLE_SOURCE, values)]


@dataclass(frozen=True)
class Harmonisation(Step):
    """The preprocessing step that brings each site's features to a common mean and spread.

    Attributes
    ----------
    column : str
        The confound that names the sites.
    sites : tuple of str
        The sites. Once fitted, those of training come first, and then any that were estimated from
        their own subjects.
    covariates : Coding or None
        The confounds whose effects ComBat keeps.
    images, table : Combat or None
        The fitted transforms of the image features and of the table columns.
    offsets : ndarray of shape (n_sites, n_features) or None
        What is subtracted from the `Points` of each adapted site that was only centred.
    mix : TrainingMix or None
        What is needed to match a new site to the training cohort. Formats 1 to 3 have none.
    adaptations : tuple of SiteAdaptation
        How each new site was learned. Formats 1 to 3 have none, even if they were adapted.
    """

    column: str
    sites: tuple[str, ...]
    covariates: Coding | None
    images: Combat | None = None
    table: Combat | None = None
    # The remaining fields are for sites that a saved model is adapted to.
    offsets: Floats | None = None
    mix: TrainingMix | None = None
    adaptations: tuple[SiteAdaptation, ...] = ()

    option = "harmonise"
    saved_as = "harmonisation"
    section = "Confounds"

    @classmethod
    @override
    def from_options(cls, options: Options, confounding: Confounding | None) -> Self | None:
        # The site may have been named to ReadCohort, and so be absent from these options.
        site = confounding.site_column if confounding else None
        if confounding is None or site is None:
            return None
        _, kept_coding = confounding.codings
        return cls(site.names[0], site.levels[0], kept_coding)

    @override
    def fit(self, features: Features, training: Bools) -> Self:
        codes = self.site_codes(features.confounds)
        seen = np.unique(codes[training])
        unseen = np.setdiff1d(codes, seen)
        step = replace(self, sites=tuple(self.sites[code] for code in (*seen, *unseen)))
        sites = step.site_codes(features.confounds)
        covariates = step.covariate_terms(features.confounds)

        def fit_combat(chunks_of: Callable[[Bools], Chunks]) -> Combat:
            combat = Combat.fit(chunks_of(training), sites[training], covariates[training])
            # A site that is left out whole is estimated from its own subjects, without labels.
            for members in codes == unseen[:, None]:
                combat = combat.with_site(chunks_of(members), covariates[members])
            return combat

        images = features.images
        table = features.table
        image_combat = None
        table_combat = None
        if images is not None:
            image_combat = fit_combat(lambda members: image_chunks(images, members))
        if table is not None:
            table_combat = fit_combat(
                lambda members: table_chunks(table, members, training=members is training)
            )
        return replace(step, images=image_combat, table=table_combat)

    @override
    def apply(self, features: Features) -> Features:
        sites = self.site_codes(features.confounds)
        covariates = self.covariate_terms(features.confounds)
        images = features.images
        table = features.table
        combat = self.images
        if images is not None and combat is not None:
            images = TransformedImages(
                images, lambda values, chunk: combat.apply(values, sites, covariates, chunk)
            )
        if table is not None and self.table:
            table = replace(table, values=self.table.apply(table.values, sites, covariates))
        return replace(features, images=images, table=table)

    @override
    def for_columns(self, positions: Sequence[int]) -> Self:
        return replace(self, table=None if self.table is None else self.table.pick(positions))

    @classmethod
    @override
    def saved_keys(cls) -> Schema:
        return {
            cls: file_keys("column sites covariates images table offsets mix adaptations"),
            Combat: file_keys("centre slopes spread shift scale"),
            TrainingMix: file_keys(
                "conditions expected_terms mean_result result_slopes images table"
            ),
            TargetEffect: file_keys("slopes spread"),
            SiteAdaptation: file_keys(
                "site subjects offsets conditions class_sizes mean_target subject_ids is_latest"
            ),
        }

    def site_codes(self, confounds: Columns | None) -> Ints:
        """Return each subject's position in `sites`, or `UNSEEN` for a site that is not there."""
        trained = Columns((self.column,), np.empty((0, 1)), (self.sites,))
        codes = align_columns(confounds, trained)[:, 0]
        if np.isnan(codes).any():
            raise InputError(f"Every subject needs a value of {self.column}.")
        return codes.astype(int)

    def site_names(self, confounds: Columns | None) -> np.ndarray:
        """Return each subject's site as it was given, whether or not it is among `sites`."""
        assert confounds is not None
        position = Names(confounds.names).find(self.column)[0]
        levels = confounds.levels[position]
        values = confounds.values[:, position]
        if levels:
            return np.array([levels[int(value)] for value in values])
        return np.array([f"{value:.15g}" for value in values])

    def covariate_terms(self, confounds: Columns | None) -> Floats:
        """Return the terms (subjects, terms) whose effects ComBat keeps, with no intercept."""
        assert confounds is not None
        if self.covariates is None:
            return confounds.values[:, :0]
        return self.covariates.design(align_columns(confounds, self.covariates.summary))[:, 1:]

    @property
    @override
    def recorded(self) -> dict[str, Any]:
        return {self.option: self.column}

    @classmethod
    @override
    def methods_text(cls, settings: Mapping[str, Any], cite: Bibliography) -> Iterator[str]:
        site = settings.get(cls.option)
        if site is None:
            return
        if settings["cv"] is None:
            yield (
                f"Features were harmonised over {site} by the model's ComBat parameters "
                f"({cite('johnson2007', 'fortin2018')})."
            )
            return
        # Version 0.2.0 kept every confound's effect, even those that it did not then regress out.
        confounds = settings.get(
            "matched_for" if settings["version"] == "0.2.0" else "adjusted_for"
        )
        kept = [name for name in confounds or () if name != site]
        keeping = f" and keeping the effects of {joined(kept)}" if kept else ""
        yield (
            f"Each source's numeric features were harmonised over {site} by parametric ComBat "
            f"({cite('johnson2007', 'fortin2018')}), fitted on each outer fold's training "
            f"subjects without their labels{keeping}."
        )
        if CvScheme(settings["cv"]).column:
            yield (
                "A site that a training fold lacked was estimated and centred from its own "
                "subjects, without their labels."
            )

    @classmethod
    @override
    def report_text(cls, settings: Mapping[str, Any], site_difference: str) -> Iterator[str]:
        site = settings.get(cls.option)
        if site and settings["cv"] is not None:
            yield (
                f"The features were harmonised over {site} afresh in each training fold, "
                f"without the labels. A difference in {site_difference} between sites is removed "
                "with their other effects, so the model learns from differences within them."
            )
