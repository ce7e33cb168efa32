rule shard:
    """Views, points and voxels of one shard's meshes. With gpu=1, Blender renders on a GPU."""
    input: build.inputs("shard")
    output: build.outputs("shard")
    log: build.log("shard")
    threads: 1
    resources: mem_mb=6000, runtime=720, gpu=0
    shell: build.command("shard")


rule list_rejected:
    """The meshes that could not be used, and why."""
    localrule: True
    input: build.inputs("list_rejected")
    output: build.outputs("list_rejected")
    log: build.log("list_rejected")
    threads: 1
    resources: mem_mb=2000, runtime=30, gpu=0
    shell: build.command("list_rejected")


rule screen:
    """Stop if the rejected meshes would make it another data set."""
    localrule: True
    input: build.inputs("screen")
    output: build.outputs("screen")
    log: build.log("screen")
    threads: 1
    resources: mem_mb=2000, runtime=30, gpu=0
    shell: build.command("screen")
