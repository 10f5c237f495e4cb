"""Time the difference map alone, in a process of its own, and print the seconds.

Usage: ``python -m benchmarks.map_script STORE PERMUTATIONS``
"""

import sys
from pathlib import Path

from benchmarks.measure import timed
from svmclass.analyses.differences.run import map_differences
from svmclass.analyses.subjects import StudyInputs, Subjects
from svmclass.data.features.store import FeatureStore
from svmclass.options.catalogue import Options


def main(store_file, permutations):
    """Map the differences in a feature store, in which 11 of every 34 subjects are ill."""
    store = FeatureStore(store_file)
    ill = [k % 34 < 11 for k in range(store.n_subjects)]
    options = Options(permutations=permutations)
    subjects = Subjects(store.contents.subject_ids, StudyInputs(ill), options, None)
    print(timed(lambda: map_differences(store, subjects, store.path.parent))[0])


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
