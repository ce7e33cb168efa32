# Snakemake uses this profile unless another is named, also when DVC runs it.
cores: all

# Receipts decide what is stale, and hert holds a lock that a killed run cannot leave behind.
rerun-triggers: mtime
rerun-incomplete: true
nolock: true
drop-metadata: true
scheduler: greedy
quiet: [host, rules]
