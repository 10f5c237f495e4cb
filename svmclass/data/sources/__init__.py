"""The places that features come from: a subjects folder, a file pattern, a stack or a table.

Each kind is a subclass of `Source` in a module of its own, and is listed in ``registry``.
``locate`` finds the files of all the sources that a run asks for.
"""
