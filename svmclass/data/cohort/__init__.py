"""Who is analysed, and what the user's tables say of them.

The `Roster` tracks which rows take part while labels, conditions and columns are read and other
tables are joined by ID. The `Cohort` is the record of the result, which later steps load.
"""
