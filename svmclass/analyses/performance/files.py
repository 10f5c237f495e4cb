"""The files that both a cross-validation and the validation of a saved model write."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from svmclass.analyses.performance.description import write_description
from svmclass.analyses.performance.journal import write_journal_tables
from svmclass.io.result_files import write_rows, write_tsv
from svmclass.targets.result import Result


@dataclass(frozen=True)
class ResultFiles:
    """The paths of the files that a cross-validation, validation or comparison wrote."""

    predictions_file: Path
    metrics_file: Path
    model_file: Path | None = None
    provenance_file: Path | None = None
    full_model_file: Path | None = None  # the model, where its provenance is beside it
    ranking_file: Path | None = None
    description_file: Path | None = None
    journal_files: list[Path] | None = None

    @classmethod
    def write(cls, folder: Path, predictions: Mapping[str, Any], result: Result) -> Self:
        """Write the predictions, the metrics and the result's tables in ``folder``.

        ``predictions`` holds the columns of ``predictions.tsv``. The model is not written here.
        """
        files = cls(
            write_tsv(folder / "predictions.tsv", predictions),
            result.write(folder / "metrics.json"),
            description_file=write_description(folder / "cohort.tsv", result),
            journal_files=write_journal_tables(folder / "tables", result),
        )
        ranked_features = getattr(result, "features", None)
        if not ranked_features:
            return files
        ranking_file = write_rows(folder / "features.tsv", map(vars, ranked_features))
        return replace(files, ranking_file=ranking_file)
