# snakemake --profile profiles/slurm, or SNAKEMAKE_PROFILE=profiles/slurm dvc repro
# It adds to profiles/default, and needs the package's `slurm` extra.
executor: slurm
jobs: 64
latency-wait: 60

# Rules ask for their own threads, memory, time and GPUs. Name your partitions, or change those, here:
# default-resources:
#   slurm_partition: cpu
# set-resources:
#   embed: {slurm_partition: gpu}
#   fit_methods: {gpu: 0}
