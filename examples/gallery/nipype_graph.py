"""Run the classification of a simulated cohort as one part of a Nipype graph."""

from pathlib import Path

from nipype import DataSink, Node, Workflow
from simulated import thickness_cohort

from svmclass.interfaces import ReadCohort
from svmclass.workflows import connect_cohort, init_rethreshold_wf

thickness_cohort()
read = ReadCohort(
    table_file="participants.tsv",
    label="diagnosis",
    positive="AD",
    images="thickness/{subject}_{hemi}.mgh",
)
classify = init_rethreshold_wf()
save = Node(DataSink(base_directory=str(Path("graph").absolute())), name="save")

study = Workflow(name="study", base_dir=Path("work").absolute())
connect_cohort(study, Node(read, name="cohort"), classify)
for name in ("metrics_file", "report_file"):
    study.connect(classify, f"outputnode.{name}", save, f"@{name}")
study.connect(classify, "outputnode.figure_files", save, "figures")
study.run()
