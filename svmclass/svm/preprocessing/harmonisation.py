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
from svmclass.svm.preprocessing.alignment import as_trained
from svmclass.svm.preprocessing.coding import TABLE_SOURCE, Columns
from svmclass.svm.preprocessing.combat import Chunks, Combat, TargetEffect
from svmclass.svm.preprocessing.confounds import Coding, Confounding
from svmclass.svm.preprocessing.site_matching import SiteAdaptation, TrainingMix
from svmclass.svm.preprocessing.step import ChunkedImages, Features, Step, TransformedImages
from svmclass.words import joined

MIN_AT_NEW_SITE = 5


def image_chunks(images: ChunkedImages, rows: Bools) -> Chunks:
    """Some subjects' images, for `Combat`."""
    return ((source, images.read(block)[rows]) for source, block in images.chunks())


def table_chunks(table: Columns, rows: Bools, training: bool = True) -> Chunks:
    """Likewise their columns. Categories and indicators have no spread to harmonise."""
    values = table.values[rows]
    if training:
        steps = np.count_nonzero(np.diff(np.sort(values, axis=0), axis=0) > 0, axis=0)
        values = np.where((steps < 2) | np.array(list(map(bool, table.levels))), np.nan, values)
    return [(TABLE_SOURCE, values)]


@dataclass(frozen=True)
class Harmonisation(Step):
    """Brings each site's features to a common mean and spread."""

    column: str  # the confound that names the sites
    # Once it is fitted: those of training, then any that were estimated from their own subjects.
    sites: tuple[str, ...]
    covariates: Coding | None  # the confounds whose effects ComBat keeps
    images: Combat | None = None
    table: Combat | None = None
    # The rest is for sites that a saved model is adapted to.
    offsets: Floats | None = None  # (sites, d): taken off the points of sites that were centred
    mix: TrainingMix | None = None  # formats 1 to 3 have none
    adaptations: tuple[SiteAdaptation, ...] = ()  # nor any of these, even if they were adapted

    option = "harmonise"
    saved_as = "harmonisation"

    @classmethod
    @override
    def from_options(cls, options: Options, confounding: Confounding | None) -> Self | None:
        # The site may have been named to ReadCohort, and so be absent from these options.
        site = confounding.site_column if confounding else None
        if confounding is None or site is None:
            return None
        return cls(site.names[0], site.levels[0], confounding.codings[1])

    @override
    def fit(self, features: Features, training: Bools) -> Self:
        codes = self.site_codes(features.confounds)
        seen = np.unique(codes[training])
        unseen = np.setdiff1d(codes, seen)
        step = replace(self, sites=tuple(self.sites[code] for code in (*seen, *unseen)))
        sites = step.site_codes(features.confounds)
        covariates = step.covariate_terms(features.confounds)

        def combat_of(blocks: Callable[[Bools], Chunks]) -> Combat:
            combat = Combat.fit(blocks(training), sites[training], covariates[training])
            # A site that is left out whole is estimated from its own subjects, without labels.
            for members in codes == unseen[:, None]:
                combat = combat.with_site(blocks(members), covariates[members])
            return combat

        images = features.images
        table = features.table
        of_images = of_table = None
        if images is not None:
            of_images = combat_of(lambda members: image_chunks(images, members))
        if table is not None:
            of_table = combat_of(lambda members: table_chunks(table, members, members is training))
        return replace(step, images=of_images, table=of_table)

    @override
    def apply(self, features: Features) -> Features:
        sites = self.site_codes(features.confounds)
        covariates = self.covariate_terms(features.confounds)
        images = features.images
        table = features.table
        if images is not None and (combat := self.images):
            images = TransformedImages(
                images, lambda values, block: combat.apply(values, sites, covariates, block)
            )
        if table is not None and self.table:
            table = replace(table, values=self.table.apply(table.values, sites, covariates))
        return replace(features, images=images, table=table)

    @override
    def for_columns(self, positions: Sequence[int]) -> Self:
        return replace(self, table=self.table and self.table.pick(positions))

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
        """Return each subject's place among `sites`, or `UNSEEN` for another site."""
        known = Columns((self.column,), np.empty((0, 1)), (self.sites,))
        codes = as_trained(confounds, known)[:, 0]
        if np.isnan(codes).any():
            raise InputError(f"Every subject needs a value of {self.column}.")
        return codes.astype(int)

    def site_names(self, confounds: Columns | None) -> np.ndarray:
        """Return each subject's site as it was given, whether or not it is among `sites`."""
        assert confounds is not None
        position = Names(confounds.names).find(self.column)[0]
        levels = confounds.levels[position]
        values = confounds.values[:, position]
        return np.array([levels[int(value)] if levels else f"{value:.15g}" for value in values])

    def covariate_terms(self, confounds: Columns | None) -> Floats:
        """Return the terms (subjects, terms) whose effects ComBat keeps, with no intercept."""
        assert confounds is not None
        if self.covariates is None:
            return confounds.values[:, :0]
        return self.covariates.design(as_trained(confounds, self.covariates.summary))[:, 1:]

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
