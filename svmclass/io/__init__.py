"""Reading what users have, and writing what they keep."""

from svmclass.io import networks  # noqa: F401  (a saved file may name any kind of geometry)
