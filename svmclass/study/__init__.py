"""The steps of an analysis as plain functions, from files to files."""
