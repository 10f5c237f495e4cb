"""The command ``python -m validation.studies [NAME ...]``, which prints Markdown tables.

Without a name it runs every study, which takes hours.
"""

import os
import sys
from importlib import import_module

NAMES = (
    *("chance", "maps", "coverage", "sites", "rbf", "adaptation", "risks", "censoring"),
    *("targets", "mixtures", "radiomics", "cohorts", "tuning", "peers"),
    *("connectomes", "follow_up", "searchlight", "learning_curve", "added_value", "batch"),
)

# The studies use a process for each core, so each process gets one thread.
for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"
os.environ["NIPYPE_NO_ET"] = os.environ["NO_ET"] = "1"  # or Nipype checks its version online

if set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"The studies are: {', '.join(NAMES)}.")
for name in sys.argv[1:] or NAMES:
    import_module(f"validation.studies.{name}").main()
