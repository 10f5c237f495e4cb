"""Reading what users have, and writing what they keep."""

from svmclass.io.imaging import networks  # noqa: F401  (so that saved files find its geometries)
