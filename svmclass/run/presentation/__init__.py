"""Showing a finished run again: its report, its maps in other viewers, and in a notebook."""
