def is_long_fit(wildcards):
    """These two train an auto-encoder on every object, which takes most of the time of fitting."""
    return wildcards.name.endswith(("-hert", "-hgm2r"))


rule fit_methods:
    """Fit the methods that share work, for every seed and protocol."""
    input: build.inputs("fit_methods")
    output: build.outputs("fit_methods")
    log: build.log("fit_methods")
    priority: lambda wildcards: int(is_long_fit(wildcards))
    threads: lambda wildcards: max(1, min(8, workflow.cores // (2 if is_long_fit(wildcards) else 4)))
    resources: mem_mb=8000, runtime=1440, gpu=1
    shell: build.command("fit_methods")


rule score:
    """Every metric of every method."""
    input: build.inputs("score")
    output: build.outputs("score")
    log: build.log("score")
    threads: 1
    resources: mem_mb=8000, runtime=240, gpu=0
    shell: build.command("score")


rule page:
    """report.html"""
    input: build.inputs("page")
    output: build.outputs("page")
    log: build.log("page")
    threads: 1
    resources: mem_mb=8000, runtime=60, gpu=0
    shell: build.command("page")


rule card:
    """card.html"""
    input: build.inputs("card")
    output: build.outputs("card")
    log: build.log("card")
    threads: 1
    resources: mem_mb=4000, runtime=60, gpu=0
    shell: build.command("card")


rule tabulate:
    """Tables across the data sets."""
    localrule: True
    input: build.inputs("tabulate")
    output: build.outputs("tabulate")
    log: build.log("tabulate")
    threads: 1
    resources: mem_mb=2000, runtime=30, gpu=0
    shell: build.command("tabulate")
