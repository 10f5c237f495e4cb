"""What all the nodes share: checked options, a cache key that can be trusted, and clear faults."""

import hashlib
import inspect
import math
from collections.abc import Callable, Mapping
from numbers import Real
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from nipype.interfaces.base import (
    BaseInterfaceInputSpec,
    File,
    InputMultiObject,
    SimpleInterface,
    isdefined,
    traits,
)
from typing_extensions import override

from svmclass import __version__
from svmclass.analyses.analysis import Input
from svmclass.errors import InputError
from svmclass.io.result_files import plain, write_json
from svmclass.io.stamps import content_of, sha256_of, stamp
from svmclass.options.catalogue import OPTIONS, Options, names_in
from svmclass.options.kinds import Option
from svmclass.options.spelling import UnknownOptionError, flag, keyword, spelled_as, unknown_names
from svmclass.threads import one_blas_thread

# Nipype turns a node's exception into text, so a node also leaves its faults in this file.
FAULTS_FILE = "input-faults.json"

# Options that are a file which a node reads for itself, so that its cache must follow them.
_FILE_OPTIONS = ("reference_region",)


class RefusedInputError(UnknownOptionError, traits.TraitError):
    """A `TraitError` too, as Nipype's own refusals are."""


class InputFile(File):
    """Made absolute, since a node runs in its own folder. Links are kept: their names matter."""

    def __init__(self, **metadata: Any) -> None:
        super().__init__(exists=True, **metadata)

    def validate(self, spec: Any, name: str, value: Any, return_pathlike: bool = False) -> Any:
        """The absolute path."""
        path = Path(super().validate(spec, name, value)).absolute()
        return path if return_pathlike else str(path)


class PerSubject(traits.List):
    """A list, which may be given as a tuple, an array or a data frame's column."""

    def validate(self, spec: Any, name: str, value: Any) -> Any:
        """The list."""
        value = value.tolist() if hasattr(value, "tolist") else value
        return super().validate(spec, name, list(value) if isinstance(value, tuple) else value)


class OptionTrait(traits.TraitType):
    """Checks a value as the command and the Python function do."""

    def __init__(self, option: Option, **metadata: Any) -> None:
        self.option, self.info_text = option, option.wanted
        has_default = option.default not in (None, ())
        super().__init__(option.default, usedefault=has_default, desc=option.help, **metadata)

    def validate(self, spec: Any, name: str, value: Any) -> Any:
        """The value in plain types, which Nipype can copy and save."""
        try:
            parsed = self.option.parse(name, value)
        except InputError as error:
            raise RefusedInputError(*error.faults) from None
        return plain(parsed.absolute() if parsed and name in _FILE_OPTIONS else parsed)


def with_options(*groups: str) -> Callable[[Any], Any]:
    """Gives an input specification a trait for each option of these groups."""

    def add_traits(spec: Any) -> Any:
        for name in names_in(*groups):
            spec.add_class_trait(name, OptionTrait(OPTIONS[name]))
        return spec

    return add_traits


class Spec(BaseInterfaceInputSpec):
    """The inputs that every node has."""

    version = traits.Str(__version__, usedefault=True, desc="a new version repeats cached steps")
    num_threads = OptionTrait(OPTIONS["jobs"], nohash=True)
    names_flags = traits.Bool(
        usedefault=True, nohash=True, desc="messages name options as flags, and not as keywords"
    )

    @override
    def __setattr__(self, name: str, value: Any) -> None:
        try:
            super().__setattr__(name, value)
        except traits.TraitError:
            if faults := unknown_names([name], self.copyable_trait_names()):
                raise RefusedInputError(*faults) from None
            raise

    def get_hashval(self, hash_method: str | None = None) -> tuple[list[Any], str]:
        """Nipype's own hash leaves out file names, rounds floats and misses same-size edits."""
        described = [
            (
                name,
                _for_each_file(
                    name, value, self.trait(name).identity or _IDENTITIES.get(name, content_of)
                ),
            )
            for name, value in sorted(self.trait_get().items())
            if isdefined(value) and not self.has_metadata(name, "nohash", True)
        ]
        return described, hashlib.sha256(repr(described).encode()).hexdigest()[:32]


# What tells whether a file changed, where its name and content would be too much. ReadCohort's
# files move with the work folder, and the features and kernel are large and ours alone.
_IDENTITIES = {
    **dict.fromkeys(("cohort_file", "layout_file", "confounds_file"), sha256_of),
    **dict.fromkeys(("features_file", "kernel_file"), lambda path: f"{path} {stamp(path)}"),
}


def _for_each_file(name: str, value: Any, convert: Callable[[Path], Any]) -> Any:
    if isinstance(value, list):
        return [_for_each_file(name, item, convert) for item in value]
    is_file = name.endswith(("_file", "_files")) or name in _FILE_OPTIONS
    return convert(Path(value)) if is_file and value else plain(value)


class Interface(SimpleInterface):
    """Traits around one call."""

    activity: ClassVar[str | None] = None  # what the terminal shows while it runs
    published: ClassVar[tuple[str, ...]] = ()  # the outputs that go into a results folder
    _interrupted = False

    def _work(self, given: dict[str, Any], options: Options, folder: Path) -> object:
        """Take the data that are set, and return a mapping or dataclass of outputs."""
        raise NotImplementedError

    def run(self, *arguments: Any, **keywords: Any) -> Any:
        """Inside a graph, Nipype would report Ctrl-C as this node's crash."""
        self._interrupted = False
        result = super().run(*arguments, **keywords)
        if self._interrupted:
            raise KeyboardInterrupt
        return result

    def _run_interface(self, runtime: Any) -> Any:
        inputs, folder = self.inputs.get_traitsfree(), Path(runtime.cwd)
        options = Options.among(inputs | {"jobs": inputs["num_threads"]})
        given = {
            name: _for_each_file(name, value, Path)
            for name, value in inputs.items()
            if name not in (*OPTIONS, "version", "num_threads", "names_flags")
        }
        try:
            with spelled_as(flag if inputs["names_flags"] else keyword), one_blas_thread():
                outputs: Mapping[str, Any] = plain(self._work(given, options, folder))
        except InputError as error:
            write_json(folder / FAULTS_FILE, error.faults)
            raise options.for_python(error) from None
        except KeyboardInterrupt:
            self._interrupted = True
            raise
        self._results = {name: value for name, value in outputs.items() if value is not None}
        return runtime

    def _list_outputs(self) -> Any:
        if not self._results:
            # Cached files were deleted. This makes Nipype run the node again, not pass on nothing.
            raise FileNotFoundError(f"{type(self).__name__} has not run.")
        return self._results


class _Label(traits.TraitType):
    info_text = "a number, or None"

    def validate(self, spec: Any, name: str, value: Any) -> Any:
        """NaN is how a data frame says None."""
        if value is not None and (not isinstance(value, Real) or math.isinf(value)):
            self.error(spec, name, value)
        return None if value is None or math.isnan(value) else plain(value) + 0


def labels_trait(desc: str = "each subject's class, counted from 0, or number", **more: Any) -> Any:
    """A label a subject. Of two classes, 1 is the positive one."""
    return PerSubject(_Label(), desc=desc, **more)


def input_trait(name: str, declared: Input) -> Any:
    """Return the trait for an input, whose name tells its type."""
    metadata: dict[str, Any] = {"desc": declared.help} | (
        {"mandatory": True} if declared.required else {}
    )
    if name.endswith("_files"):
        return InputMultiObject(InputFile(), **metadata)
    if name.endswith("_file"):
        return InputFile(**metadata)
    return labels_trait(**metadata) if name == "labels" else PerSubject(**metadata)


Documented = TypeVar("Documented", bound=type[Interface])


def document_traits(node: Documented) -> Documented:
    """Add a node's inputs and outputs to its docstring, in NumPy's style."""
    sections = [inspect.cleandoc(node.__doc__ or "")]
    for heading, specification in (("Parameters", node.input_spec), ("Returns", node.output_spec)):
        lines = [heading, "-" * len(heading)]
        for name, trait in specification.class_traits(transient=None).items():
            lines.append(f"{name} : {_type_in_words(name, trait)}")
            if trait.desc:
                lines.append(f"    {trait.desc}")
        sections.append("\n".join(lines))
    node.__doc__ = "\n\n".join(sections)
    return node


def _type_in_words(name: str, trait: Any) -> str:
    if isinstance(trait.trait_type, OptionTrait):
        words = trait.trait_type.option.wanted
    elif name.endswith("_files"):
        words = "list of paths"
    elif name.endswith(("_file", "_dir")):
        words = "path"
    elif isinstance(trait.trait_type, traits.List):
        words = "list of length n_subjects"
    else:
        words = "True or False" if isinstance(trait.trait_type, traits.Bool) else "text"
    return f"{words}, required" if trait.mandatory else str(words)
