"""Readers and writers for users' tables and images, and for the files that svmclass keeps."""

# Importing this module registers its geometries, so that a saved file can name them.
from svmclass.io.imaging import networks  # noqa: F401
