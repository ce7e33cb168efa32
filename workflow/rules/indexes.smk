def shards_to_join(wildcards):
    names = Path(checkpoints.index_survey.get(**wildcards).output.names).read_bytes()
    return expand(indexes.SHARD_MADE, name=json.loads(names), **wildcards)


checkpoint index_survey:
    """Download the models, and find the files that the index lacks. Local, as nodes may have no network."""
    localrule: True
    input: state.RUN  # which is new in every run
    output: names=indexes.SHARD_NAMES, backlog=indexes.BACKLOG
    log: "logs/{index}-index_survey.log"
    threads: 1
    resources: mem_mb=4000, runtime=240, gpu=0
    shell: build.index_command("survey")


rule index_shard:
    """The features, pictures and surfaces of one share of those files."""
    input: indexes.BACKLOG
    output: temp(touch(indexes.SHARD_MADE))
    log: "logs/{index}-{name}-index_shard.log"
    threads: max(1, min(8, workflow.cores // 2))
    resources: mem_mb=12000, runtime=1440, gpu=1
    shell: build.index_command("shard {wildcards.name}")


rule index_join:
    """Take in the shards, and bring the index up to date."""
    input: indexes.BACKLOG, shards_to_join
    output: temp(touch(indexes.JOINED))
    log: "logs/{index}-index_join.log"
    threads: 8
    resources: mem_mb=16000, runtime=1440, gpu=0
    shell: build.index_command("join")


rule index:
    """Build or update every index in params.yaml."""
    localrule: True
    input: build.index_targets
