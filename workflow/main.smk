import json

from hert.errors import HertError
from hert.pipeline import indexes, state
from hert.pipeline.build import Build
from hert.pipeline.params import NAME
from hert.pipeline.stages import PHASES

try:
    build = Build(workflow)
except HertError as error:
    raise WorkflowError(str(error)) from None


wildcard_constraints:
    dataset=NAME,
    index=NAME,
    name=r"[\w.+-]+",


include: "rules/catalog.smk"
include: "rules/shapes.smk"
include: "rules/features.smk"
include: "rules/results.smk"
include: "rules/indexes.smk"


# A target for each phase: what each stage of dvc.yaml runs.
for phase in PHASES:

    rule:
        name:
            phase
        localrule: True
        input:
            build.targets(phase),


onsuccess:
    build.finish()
