"""Estimate each simulated patient's risk of a complication from three clinical columns."""

from simulated import clinical_cohort

import svmclass

results = svmclass.ensemble(
    clinical_cohort(),
    label="complication",
    positive="yes",
    columns=["dose", "volume", "age"],
    cv=5,
    out="risks",
)
print(results)
