"""The nodes that only a study's graph has: for shared features, and around each analysis."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from nipype.interfaces.base import File, InputMultiObject, TraitedSpec, traits
from typing_extensions import override

from svmclass.analyses.map_files import published_name
from svmclass.analyses.registry import PIPELINES
from svmclass.data.features.kernel import SharedGrams, kernel_of, source_grams
from svmclass.data.features.store import Contents, FeatureStore
from svmclass.errors import InputError
from svmclass.interfaces.base import InputFile, Interface, Spec
from svmclass.interfaces.inputs import CohortOutput, ComputeKernel, GatherFeatures
from svmclass.io.codec import from_tree
from svmclass.io.records import load_record, save_record
from svmclass.io.result_files import read_json, write_json
from svmclass.io.stamps import sha256_of, stamp
from svmclass.options.catalogue import Options
from svmclass.run.batch.plan import preparation_of, prepare
from svmclass.run.batch.sharing import FeatureJob
from svmclass.run.commands import publish_results
from svmclass.run.folder import ResultsFolder
from svmclass.run.provenance import Record
from svmclass.run.tasks import Prepared


class _PooledInput(Spec):
    job_file = InputFile(mandatory=True, identity=sha256_of, desc="a FeatureJob")
    pool_dir = traits.Str(mandatory=True, desc="the folder of the ScanPool")


class _PooledOutput(TraitedSpec):
    features_file = File(exists=True, desc="the feature store")
    grams_file = File(exists=True, desc="the SharedGrams, unless the scans have none")
    # Being outputs, they make the node run again if they are deleted.
    pool_files = traits.List(File(exists=True), desc="the files that the store reads")


class GatherPooled(Interface):
    """Check every subject's scans, and make a store of them in the study's pool."""

    activity = GatherFeatures.activity
    input_spec = _PooledInput
    output_spec = _PooledOutput

    def _gathered(self, given: dict[str, Any], options: Options, path: Path) -> Contents:
        job = load_record(given["job_file"], FeatureJob)
        return job.gather(path, Path(given["pool_dir"]), options.jobs)

    @override
    def _work(self, given: dict[str, Any], options: Options, folder: Path) -> object:
        path = folder / "features.store"
        contents = self._gathered(given, options, path)
        pool_files = sorted({file for pooled in contents.pooled for file in pooled.files})
        return {"features_file": path, "pool_files": pool_files}


class ShareGrams(GatherPooled):
    """Pool the scans of several analyses, and sum each source's Gram matrix over all of them."""

    @override
    def _work(self, given: dict[str, Any], options: Options, folder: Path) -> object:
        path = folder / "features.store"
        grams_file = None
        # A bad scan is for the analyses that have it to report. The others must go on.
        with suppress(InputError):
            if (contents := self._gathered(given, options, path)).pooled:
                grams = dict(source_grams(FeatureStore(path), options.jobs))
                grams_file = save_record(folder / "grams.npz", SharedGrams(contents, grams))
        path.unlink(missing_ok=True)
        return {"grams_file": grams_file, "pool_files": []}


class _SharedKernelInput(Spec):
    features_file = InputFile(mandatory=True, desc="from GatherPooled")
    grams_file = InputFile(identity=stamp, desc="from ShareGrams")


class SharedKernel(ComputeKernel):
    """Cut a store's kernel from the shared Gram matrices or, if its features differ, sum it."""

    input_spec = _SharedKernelInput

    @override
    def _work(self, given: dict[str, Any], options: Options, folder: Path) -> object:
        shared = load_record(given["grams_file"], SharedGrams) if "grams_file" in given else None
        kernel = kernel_of(FeatureStore(given["features_file"]), options.jobs, shared)
        return {"kernel_file": save_record(folder / "kernel.npz", kernel)}


def written_inputs(prepared: Prepared, record: Record, folder: Path) -> dict[str, object]:
    """Write an analysis's inputs and record in a folder. Return them by their traits' names."""
    return prepared.fields(folder) | {
        "record_file": str(write_json(folder / "record.json", record))
    }


class _ReadLaterInput(Spec):
    request = traits.Any(mandatory=True, nohash=True, desc="the analysis's Request")
    study = traits.Str(mandatory=True, desc="the name of the study file")


class _ReadLaterOutput(CohortOutput):
    model_file = File(exists=True, desc="the model to apply")
    record_file = File(exists=True, desc="the analysis's Record")


for _name in PIPELINES["compare"][0].inputs:
    _ReadLaterOutput.add_class_trait(_name, File(exists=True))


class ReadLater(Interface):
    """Read the inputs of an analysis, once the earlier model or results that it names are there."""

    input_spec = _ReadLaterInput
    output_spec = _ReadLaterOutput
    _always_run = True

    @override
    def _work(self, given: dict[str, Any], options: Options, folder: Path) -> object:
        preparation = preparation_of(self.inputs.request)
        return written_inputs(*prepare(preparation, None, given["study"]), folder)


class _PublishInput(Spec):
    result_files = InputMultiObject(InputFile(), mandatory=True, nohash=True, desc="from the nodes")
    steps_dir = traits.Str(mandatory=True, desc="the folder that holds those nodes' folders")
    subjects_file = InputFile(desc="subjects.tsv")
    kept = traits.Dict(traits.Str, traits.Str, usedefault=True, desc="copies of inputs, by name")
    record_file = InputFile(mandatory=True, desc="the analysis's Record")
    results_dir = traits.Str(mandatory=True, desc="its results folder")


class _PublishOutput(TraitedSpec):
    results_dir = traits.Str(desc="the results folder")


class Publish(Interface):
    """Put an analysis's results in its folder, as soon as they are complete."""

    input_spec = _PublishInput
    output_spec = _PublishOutput
    _always_run = True

    @override
    def _work(self, given: dict[str, Any], options: Options, folder: Path) -> object:
        files = {name: Path(path) for name, path in given["kept"].items()}
        if "subjects_file" in given:
            files["subjects.tsv"] = given["subjects_file"]
        for path in given["result_files"]:
            _, *inside_node = path.relative_to(given["steps_dir"]).parts
            files[str(published_name(Path(*inside_node)))] = path
        with ResultsFolder(Path(given["results_dir"]), None) as results:
            publish_results(results, files, from_tree(read_json(given["record_file"]), Record))
        return {"results_dir": given["results_dir"]}
