preprocess:
  size: 32
shards:
  count: 1
backbones:
  foundation:
    size: 56
methods:
  hert:
    k: 3
    hre:
      hidden: 32
      code: 16
      epochs: 3
    set:
      width: 8
      epochs: 3
  hert_plus:
    width: 2
benchmark:
  feature_sets:
  - foundation
  methods:
  - hert
  seeds: 1
datasets:
  demo:
    path: data/raw/demo
    catalog:
      demo_parts: 12
      demo_classes: 6
