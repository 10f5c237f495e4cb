"""Test four simulated scores from one study file, and correct for all four."""

from pathlib import Path

from simulated import scored_cohort

import svmclass

STUDY = """
table_file = "cohort.csv"
table = "regions.csv"
cv = 5
permutations = 199
no_report = true

[analyses.score]
command = "regress"
each = { target = ["memory", "fluency", "speed", "mood"] }
"""

scored_cohort()
Path("study.toml").write_text(STUDY)
print(svmclass.batch("study.toml", out="study").summary.round(3).to_string())
