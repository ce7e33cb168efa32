# Written by `hert init` and kept up to date. What you add is kept. Cores are set in profiles/.
stages:
  prepare:
    foreach: ${datasets}
    do:
      cmd: hert prepare ${key}
      params:
        - datasets.${key}.path
      outs:
        - .hert/prepared/${key}:
            cache: false
  catalog:
    foreach: ${datasets}
    do:
      cmd: snakemake catalog --config only=${key}
      deps:
        - .hert/dvc/catalog-${key}
        - .hert/prepared/${key}
      params:
        - datasets.${key}
        - catalog
      outs:
        - data/${key}/catalog:
            persist: true
  preprocess:
    foreach: ${datasets}
    do:
      cmd: snakemake preprocess --config only=${key}
      deps:
        - .hert/dvc/preprocess-${key}
        - data/${key}/catalog
      params:
        - datasets.${key}
        - preprocess
        - shards
      outs:
        - data/${key}/shapes:
            persist: true
        - results/${key}/rejected.csv:
            persist: true
  train:
    foreach: ${datasets}
    do:
      cmd: snakemake train --config only=${key}
      deps:
        - .hert/dvc/train-${key}
        - data/${key}/catalog
        - data/${key}/shapes
        - results/${key}/rejected.csv
      params:
        - datasets.${key}
        - catalog
        - backbones
        - benchmark.feature_sets
      outs:
        - data/${key}/models:
            persist: true
  features:
    foreach: ${datasets}
    do:
      cmd: snakemake features --config only=${key}
      deps:
        - .hert/dvc/features-${key}
        - data/${key}/catalog
        - data/${key}/shapes
        - results/${key}/rejected.csv
        - data/${key}/models
      params:
        - datasets.${key}
        - catalog
        - backbones
        - benchmark.feature_sets
      outs:
        - data/${key}/features:
            persist: true
  fit:
    foreach: ${datasets}
    do:
      cmd: snakemake fit --config only=${key}
      deps:
        - .hert/dvc/fit-${key}
        - data/${key}/catalog
        - data/${key}/shapes
        - results/${key}/rejected.csv
        - data/${key}/models
        - data/${key}/features
      params:
        - datasets.${key}
        - catalog
        - methods
        - benchmark
      outs:
        - data/${key}/embeddings:
            persist: true
  evaluate:
    foreach: ${datasets}
    do:
      cmd: snakemake evaluate --config only=${key}
      deps:
        - .hert/dvc/evaluate-${key}
        - data/${key}/catalog
        - data/${key}/shapes
        - results/${key}/rejected.csv
        - data/${key}/models
        - data/${key}/features
        - data/${key}/embeddings
      params:
        - datasets.${key}
        - benchmark
      metrics:
        - results/${key}/metrics.json:
            persist: true
      plots:
        - results/${key}/pr.csv:
            persist: true
            x: recall
            y: precision
      outs:
        - results/${key}/scores.h5:
            persist: true
        - results/${key}/provenance.json:
            persist: true
        - results/${key}/.receipts/score.json:
            persist: true
  report:
    foreach: ${datasets}
    do:
      cmd: snakemake report --config only=${key}
      deps:
        - .hert/dvc/report-${key}
        - data/${key}/catalog
        - data/${key}/shapes
        - results/${key}/rejected.csv
        - data/${key}/models
        - data/${key}/features
        - data/${key}/embeddings
        - results/${key}/metrics.json
        - results/${key}/pr.csv
        - results/${key}/scores.h5
        - results/${key}/provenance.json
        - results/${key}/.receipts/score.json
      params:
        - datasets.${key}
        - catalog
        - preprocess
        - shards
        - backbones
        - methods
        - benchmark
      outs:
        - results/${key}/report.html:
            persist: true
        - results/${key}/.receipts/page.json:
            persist: true
        - results/${key}/card.html:
            persist: true
        - results/${key}/.receipts/card.json:
            persist: true
  tables:
    cmd: snakemake tables
    deps:
      - .hert/dvc/tables
      - results
    params:
      - params.yaml:
    outs:
      - tables:
          persist: true
