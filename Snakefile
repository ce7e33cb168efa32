from hert.workflow import RULES


include: RULES


rule all:
    """Build every data set in params.yaml."""
    default_target: True
    localrule: True
    input:
        build.targets(*PHASES),
