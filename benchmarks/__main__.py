"""The command ``python -m benchmarks [NAME ...]``, which prints tables of time and memory.

Run it on an idle machine. Without a name it runs every benchmark, which takes hours.
"""

import compileall
import os
import platform
import sys
from importlib import import_module
from importlib.metadata import version

NAMES = (
    *("start_up", "nested", "files", "tables", "table_speed", "ensemble", "peers"),
    *("target_speed", "map_speed", "searchlight", "batch", "scale", "forecasts"),
)

# Both sides get one thread, in this process and in those that it starts.
for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"

if set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"The benchmarks are: {', '.join(NAMES)}.")
# As pip does on installing, and did for the peers. An editable install may have no bytecode.
compileall.compile_dir(import_module("svmclass").__path__[0], quiet=1)
libraries = (f"{name} {version(name)}" for name in ("numpy", "numba", "scikit-learn", "nilearn"))
print(f"{os.cpu_count()} cores, Python {platform.python_version()}, {', '.join(libraries)}")
for name in sys.argv[1:] or NAMES:
    import_module(f"benchmarks.{name}").main()
