"""Running a command: the results folder, provenance, plugins and workers."""
