"""A plain nibabel and libsvm script that does what ``svmclass rethreshold`` does, to time against.

Usage: ``python -m benchmarks.script SUBJECTS_DIR OUT [TOLERANCE]``
"""

import csv
import sys
from pathlib import Path

import nibabel as nib
import numpy as np

from tests.oracles import reference


def main(subjects_dir, out, tol=1e-3):
    """Read every subject's surfaces, and write their nested leave-one-out scores to ``out``."""
    with (subjects_dir / "participants.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    y = np.array([row["group"] == "patient" for row in rows])
    X = np.array(
        [
            np.concatenate([nib.load(path).get_fdata().ravel() for path in sorted(surf.iterdir())])
            for surf in (subjects_dir / row["participant_id"] / "surf" for row in rows)
        ]
    )
    X -= X.mean(axis=0)
    gram = X @ X.T
    folds = reference.leave_one_out(gram, y, reference.default_Cs(gram), tol=float(tol))
    np.savetxt(out, [fold.score[0] for fold in folds])


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
