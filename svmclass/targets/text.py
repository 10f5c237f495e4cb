"""The base class for everything that a report says about one kind of target."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Generic, TypeVar

from svmclass.references import Bibliography
from svmclass.report.blocks import Block, ReportTable, TextBlock
from svmclass.report.wording import format_number, format_p
from svmclass.stats.metrics.intervals import Estimate
from svmclass.targets.comparison import Comparison
from svmclass.targets.method import Method
from svmclass.targets.outputs import Outputs, TargetResult
from svmclass.targets.result import CohortSummary
from svmclass.targets.settings import Settings, ValidationSettings
from svmclass.targets.tables import JournalRow, subgroup_row
from svmclass.targets.text_terms import TargetMeasures, TargetWords
from svmclass.targets.wording import adjustment_sentence, baseline_clause

TargetCohort = TypeVar("TargetCohort", bound=CohortSummary)


class TargetText(ABC, Generic[TargetCohort, TargetResult]):
    """Everything that a report says about one kind of target, for one cohort.

    A subclass fills in two records, `measures` and `words`, and writes the parts of the report
    that depend on a result: the verdict, tables, sections and methods text. The phrases that
    targets share are in `svmclass.targets.wording`, and their tables in `svmclass.targets.tables`.

    A run without a report uses this class too, so its module must not import Matplotlib. Put
    figures in a module ``sections``, and import that inside the methods that draw.

    Parameters
    ----------
    cohort : CohortSummary
        The subjects who were analysed. It is kept as the attribute ``cohort``.
    methods : sequence of Method subclasses
        The methods that can predict this target.
    """

    def __init__(self, cohort: TargetCohort, methods: Sequence[type[Method[Any, Any]]]) -> None:
        self.cohort = cohort
        self._methods = {method.name: method for method in methods}

    @property
    @abstractmethod
    def measures(self) -> TargetMeasures:
        """The measures of performance that the report shows for this target."""

    @property
    @abstractmethod
    def words(self) -> TargetWords:
        """The report's phrases on this target that depend only on the cohort."""

    def method(self, settings: Settings) -> type[Method[Any, Any]]:
        """Return the method of prediction that a result's settings name."""
        return self._methods[settings.method]

    # The verdict

    @abstractmethod
    def headline(self, result: TargetResult) -> str:
        """Return the verdict's sentence on how well the model did.

        Parameters
        ----------
        result : Result
            A cross-validation or a validation. If nobody had a label, ``result.model`` is None,
            and the sentence says what the model predicted.

        Returns
        -------
        str
            A sentence whose subject is given by `svmclass.targets.wording.model_in_words`.
        """

    def baseline_clauses(self, result: TargetResult) -> Iterator[str]:
        """Yield a clause on whether the model beats each simpler predictor.

        The verdict joins the clauses with semicolons. An example is "its AUC was higher than that
        of logistic regression (difference +0.20, 95% CI +0.01 to +0.40)".
        """
        for key, baseline in result.simple_baselines.items():
            yield baseline_clause(key, baseline, self.measures.against_baselines)

    @abstractmethod
    def confound_adjusted_clause(self, confounds: str, estimate: Estimate) -> str:
        """Return a clause that states the confound-adjusted measure, or why it is not defined.

        Parameters
        ----------
        confounds : str
            The confounds' names, such as "age and sex".
        estimate : Estimate
            The value of ``measures.confound_adjusted``, which may be NaN.

        Returns
        -------
        str
            The start of a sentence, to which the caller adds a conclusion. An example is "Among
            subjects alike in age and sex, the AUC was 0.81 (0.70-0.90)".
        """

    def findings(self, result: TargetResult) -> Iterator[str]:
        """Yield any closing paragraphs of the verdict that only this target has."""
        yield from ()

    @abstractmethod
    def below_chance_warning(self, result: TargetResult) -> str:
        """Return the warning for a cross-validated model that did far worse than chance.

        Parameters
        ----------
        result : Result
            A result that has a ``model``, and whose ``is_far_below_chance`` is true.

        Returns
        -------
        str
            Sentences that give the figure and its likely cause.
        """

    # Tables

    @abstractmethod
    def results_tables(self, result: TargetResult) -> Iterator[ReportTable]:
        """Yield the main table of results, and then any further tables of performance.

        Parameters
        ----------
        result : Result
            A result that has a ``model``.

        Yields
        ------
        ReportTable
            The first is built by `svmclass.targets.tables.results_table`.
        """

    @abstractmethod
    def prediction_columns(self, outputs: Outputs[TargetResult]) -> dict[str, Sequence[str]]:
        """Return the columns of the table of what a saved model predicted for each subject.

        Parameters
        ----------
        outputs : Outputs
            The result and predictions of a saved model.

        Returns
        -------
        dict of str to sequence of str, of length n_subjects
            Each column's cells, under its heading. All hold numbers, except that the first may
            be "Called", with the predicted classes.
        """

    def journal_tables(self, result: TargetResult) -> dict[str, list[JournalRow]]:
        """Return the rows of each TSV file for the folder ``tables/``, under the file's stem."""
        rows = [
            subgroup_row(self, name, stratum)
            for name, confound in (result.confounds or {}).items()
            for stratum in confound.strata
        ]
        return {"subgroups": rows}

    # Sections

    @abstractmethod
    def sections(self, outputs: Outputs[TargetResult]) -> Mapping[str, Iterable[Block]]:
        """Return the paragraphs, tables and pictures of the page that only this target has.

        Parameters
        ----------
        outputs : Outputs
            A run's result and predictions.

        Returns
        -------
        mapping of str to iterable of Block
            The blocks, under the title of their section. If the page already has a section of
            that title, such as "Results", they are added to it.
        """

    def summary(self, result: TargetResult) -> Iterator[TextBlock]:
        """Yield the blocks of this target's `sections` that a terminal and a notebook show too."""
        yield from ()

    def confound_paragraph(self, name: str, confound: Any, is_adjusted: bool) -> str:
        """Return a paragraph on how strongly one confound is associated with the target.

        Parameters
        ----------
        name : str
            The confound's column.
        confound : Association, or the target's own record
            The confound's entry in ``result.confounds``.
        is_adjusted : bool
            Whether the confound was regressed out of the features.

        Returns
        -------
        str
        """
        strength = format_number(confound.with_target, ".2f")
        return (
            f"The association of {name} with the target is {strength}, on a scale from 0 to 1 "
            f"(p = {format_p(confound.p)}). {adjustment_sentence(is_adjusted)}"
        )

    def comparison_blocks(
        self, comparison: Comparison, predictions: dict[str, list[str]]
    ) -> Iterable[Block]:
        """Return pictures of two runs side by side, given the columns of their predictions.tsv."""
        return ()

    # The methods text

    @abstractmethod
    def saved_model_methods(self, settings: ValidationSettings) -> str:
        """Return the sentence of the methods text on a saved model's features and target.

        Parameters
        ----------
        settings : ValidationSettings
            The record of the saved model that was applied.

        Returns
        -------
        str
            A sentence such as "It used 3 table columns, with “AD” as the positive class."
        """

    def model_methods(self, result: TargetResult, cite: Bibliography) -> Iterator[str]:
        """Yield any sentences of the methods text that this target adds to those on the model."""
        yield from ()

    @abstractmethod
    def evaluation_methods(self, result: TargetResult, cite: Bibliography) -> Iterator[str]:
        """Yield the sentences of the methods text on the baselines, measures and intervals.

        Parameters
        ----------
        result : Result
            A result that has a ``model``.
        cite : Bibliography
            Returns the citation of a work, and adds the work to the page's references.
        """

    @abstractmethod
    def within_site_methods(self, column: str) -> str:
        """Return the methods text on how the measures compared subjects only within sites.

        Parameters
        ----------
        column : str
            The column of the cohort's table whose levels are the sites.

        Returns
        -------
        str
        """

    @abstractmethod
    def confound_adjusted_methods(self, confounds: str) -> str:
        """Return the methods text on how the confound-adjusted measure was computed.

        Parameters
        ----------
        confounds : str
            The confounds' names, such as "age and sex".

        Returns
        -------
        str
        """

    @abstractmethod
    def comparison_methods(self, cite: Bibliography) -> str:
        """Return the methods text on how the difference between two runs was tested.

        Parameters
        ----------
        cite : Bibliography
            Returns the citation of a work, and adds the work to the page's references.

        Returns
        -------
        str
        """
