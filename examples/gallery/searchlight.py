"""Map how well each disc of simulated cortex tells patients from controls."""

from simulated import thickness_cohort

import svmclass

thickness_cohort()
results = svmclass.rethreshold(
    "participants.tsv",
    label="diagnosis",
    positive="AD",
    images="thickness/{subject}_{hemi}.mgh",
    searchlight=10,
    permutations=199,
)
results.plot("searchlight").savefig("searchlight.png", dpi=200)
