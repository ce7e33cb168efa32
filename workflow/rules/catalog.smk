rule fetch:
    """Download or generate what a preset's folder lacks. Local, as cluster nodes may have no network."""
    localrule: True
    input: build.inputs("fetch")
    output: build.outputs("fetch")
    log: build.log("fetch")
    threads: 1
    resources: mem_mb=2000, runtime=2880, gpu=0
    shell: build.command("fetch")


rule label:
    """Coarse and fine labels, and the split."""
    input: build.inputs("label")
    output: build.outputs("label")
    log: build.log("label")
    threads: 8
    resources: mem_mb=8000, runtime=240, gpu=0
    shell: build.command("label")
