# snakemake --profile profiles/slurm, or SNAKEMAKE_PROFILE=profiles/slurm dvc repro
# It adds to profiles/default, and needs the package's `slurm` extra.
executor: slurm
jobs: 64
latency-wait: 60
# A cluster that keeps no accounts never answers `sacct`, and the run would wait for ever. There, add:
# slurm-status-command: squeue

# Rules ask for their own threads, memory, time and GPUs. Name your partitions here:
# default-resources:
#   slurm_partition: cpu
# On a cluster without GPUs, set these four to 0.
set-resources:
  train_backbone: {gpu: 1}
  embed: {gpu: 1}
  fit_methods: {gpu: 1}
  index_shard: {gpu: 1}
