"""The blocks that a report is made of, the tools to draw them, and three renderers.

A report is a list of paragraphs, tables and pictures (`blocks`), which is rendered as an HTML page
(`page`), as plain text (`terminal`) or for a notebook (`notebook`). `wording` and `measure` format
numbers. `canvas` makes figures, and `maps`, `drawings`, `map_plots` and `cortex` show brain maps.
The package knows of no particular target or analysis.
"""
