"""Drawing a finished run's report again, with no analysis."""

import shutil
from pathlib import Path

from svmclass.analyses.page import page_of
from svmclass.errors import InputError
from svmclass.io.result_files import RECORD, read_json
from svmclass.options.catalogue import Options
from svmclass.options.spelling import option
from svmclass.report.page import write_page
from svmclass.report.style import Style
from svmclass.run.folder import ResultsFolder, recorded_outputs
from svmclass.run.presentation.stored import StoredRun
from svmclass.run.provenance import Request, describe_run, finished


def redraw(run: StoredRun, own_folder: Path | None, options: Options) -> Path:
    """Write a run's report and figures, and return the page's path.

    They go to the option ``out``, or else replace those in the run's ``own_folder``.
    """
    out = options.out or own_folder
    if out is None:
        raise InputError(f"These results have no folder. Give {option('out')}.")
    is_in_place = own_folder is not None and out.resolve() == own_folder.resolve()
    if is_in_place and recorded_outputs(out) is None:
        raise InputError(
            f"{out} has no run.json to say which of its files may be replaced. Give another "
            f"folder to {option('out')}."
        )
    style = Style.of(options)
    with ResultsFolder(out, None) as folder:
        if not is_in_place:
            if (out / "metrics.json").exists():
                raise InputError(f"{out} holds the results of another run. Choose another folder.")
            folder.check_vacant(options.overwrite, writes_model=False)
        shutil.rmtree(folder.work / "figures", ignore_errors=True)
        page = write_page(folder.work, page_of(run.files, style, run.model), style.formats)
        paths = (page.report_file, *page.figure_files)
        files = {str(path.relative_to(folder.work)): path for path in paths}
        if is_in_place:
            kept = [name for name in recorded_outputs(out) or () if not _is_of_report(name)]
            folder.publish(files, read_json(out / RECORD), kept)
        else:
            folder.publish(files, finished(describe_run(Request("report", options), [], False)))
    return out / page.report_file.name


def _is_of_report(name: str) -> bool:
    return name == "report.html" or name.startswith("figures/")
