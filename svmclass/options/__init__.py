"""Every option, once. Flags, keywords and traits are made from here, with nothing numerical."""

from svmclass.options.catalogue import COMMANDS, OPTIONS, Options, names_in
from svmclass.options.kinds import Design, Option

__all__ = ["COMMANDS", "OPTIONS", "Design", "Option", "Options", "names_in"]
