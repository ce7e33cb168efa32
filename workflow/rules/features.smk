rule training_set:
    """The seen objects and their labels."""
    localrule: True
    input: build.inputs("training_set")
    output: build.outputs("training_set")
    log: build.log("training_set")
    priority: 2
    threads: 1
    resources: mem_mb=2000, runtime=30, gpu=0
    shell: build.command("training_set")


rule redraw:
    """A further split of the same objects."""
    localrule: True
    input: build.inputs("redraw")
    output: build.outputs("redraw")
    log: build.log("redraw")
    threads: 1
    resources: mem_mb=4000, runtime=30, gpu=0
    shell: build.command("redraw")


rule train_backbone:
    """Train one backbone on the seen classes."""
    input: build.inputs("train_backbone")
    output: build.outputs("train_backbone")
    log: build.log("train_backbone")
    priority: 2
    threads: 1
    resources: mem_mb=8000, runtime=1440, gpu=1
    shell: build.command("train_backbone")


rule embed:
    """One backbone's features of every object."""
    input: build.inputs("embed")
    output: build.outputs("embed")
    log: build.log("embed")
    priority: 1
    threads: max(1, min(8, workflow.cores // 2))
    resources: mem_mb=8000, runtime=720, gpu=1
    shell: build.command("embed")


rule assemble:
    """A feature set's backbones and the labels, as one features file."""
    input: build.inputs("assemble")
    output: build.outputs("assemble")
    log: build.log("assemble")
    priority: 2  # it is quick, and the long fits wait for it
    threads: 1
    resources: mem_mb=8000, runtime=30, gpu=0
    shell: build.command("assemble")
