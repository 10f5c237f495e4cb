"""The public names of the installed svmclass, in the form in which a release pins them."""

import inspect

import svmclass
from svmclass import interfaces, workflows
from svmclass.cli import main


def _parameters(function):
    """Positional parameters carry their place, since callers rely on it."""
    listed = inspect.signature(function).parameters.values()
    return [
        parameter.name if parameter.kind == parameter.KEYWORD_ONLY else f"{place}:{parameter.name}"
        for place, parameter in enumerate(listed)
    ]


def public_names():
    names = {}
    for name, command in main.commands.items():
        names[f"command {name}"] = [flag for option in command.params for flag in option.opts]
    for name in svmclass.__all__:
        if not name.endswith("Error"):
            names[f"python {name}"] = _parameters(getattr(svmclass, name))
    for name in interfaces.__all__:
        node = getattr(interfaces, name)
        names[f"inputs of {name}"] = sorted(node.input_spec().copyable_trait_names())
        names[f"outputs of {name}"] = sorted(node.output_spec().copyable_trait_names())
    for name in (name for name in workflows.__all__ if name.startswith("init_")):
        build = getattr(workflows, name)
        names[f"arguments of {name}"] = _parameters(build)
        for end in ("inputnode", "outputnode"):
            fields = build().get_node(end).inputs.copyable_trait_names()
            names[f"{end} of {name}"] = sorted(fields)
    return names
