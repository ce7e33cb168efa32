# Drives both `snakemake` and `dvc repro`. The sections after `datasets` hold for every data set,
# except where a data set repeats a key under its own name. docs/pipeline.md has the details.
datasets:
  demo:
    path: data/raw/demo
    shards: {count: 2}
    backbones:
      beside_foundation: [geometry] # without siglip, a download of 1.5 GB
      mvcnn: {size: 96}
      pointnet: {epochs: 8}
      shapenets: {epochs: 6}
    methods:
      hert: {hre: {hidden: 256, code: 128}, set: {width: 64}}
      sdml: {hidden: 256, code: 128}
      cmcl: {hidden: 64, code: 128}
      mmsae: {code: 128}
      trangcn: {hidden: 128, code: 64}
      c2ae: {hidden: 256, code: 128}
      hgm2r: {hidden: 256, code: 128, width: 64}
    benchmark: {seeds: 2}
catalog:
  seed: 0
  coarse: auto
  drop_unclear: false
  shared_levels:
  seen_classes: []
  seen_share: 0.35
  query_share: 0.2
  splits: 1
  redraw: auto
  closed_set: false
  counts: auto
  partial: false
  fetch_authors_split: false
  mirror: ''
  demo_parts: 210
  demo_classes: 21
  demo_seed: 0
preprocess:
  look: fast
  size: 224
  samples: 16
shards:
  count: 8
  seconds_per_mesh: 300
backbones:
  seed: 0
  mvcnn:
    epochs: 40
    batch: 32
    learning_rate: 0.001
    weight_decay: 0.0005
    augment: true
    model: microsoft/resnet-18
    size: 224
    trainable: none
  pointnet:
    epochs: 50
    batch: 32
    learning_rate: 0.01
    weight_decay: 0.0005
    augment: true
  shapenets:
    epochs: 40
    batch: 32
    learning_rate: 0.01
    weight_decay: 0.0005
    augment: true
  foundation:
    model: facebook/dinov2-small
    views: 4
    size: 224
    background: merge
  siglip:
    model: google/siglip2-base-patch16-224
    views: 2
    background: merge
  geometry: {}
  beside_foundation:
    - geometry
    - siglip
  own_settings: {}
methods:
  hert:
    k:
    hre:
      hidden: 1024
      code: 512
      epochs: 40
      learning_rate: 0.1
      autoencoder_weight: 0.8
      sample:
      retrace_encoding: true
      coarse_loss: true
    set:
      width: 256
      anchors: 128
      epochs: 120
      learning_rate: 0.001
      unified_weight: 0.5
      memory_weight: 0.9
      coherent_edges: true
      structure: hypergraph
  hert_plus:
    width: 128
    weigh_modalities: true
    seen_classes: true
    self_training: true
    coarse_weight: 0.8
    coarse_doubt: 0.05
    neighbourhood: 3.0
    diffusion: 0.92
  sdml:
    coarse_code: 128
    coarse_epochs: 50
    coarse_weight: 0.25
    modalities: by_size
    hidden: 1024
    code: 512
    epochs: 1
    batch: 100
    learning_rate: 0.0002
  cmcl:
    coarse_code: 128
    coarse_epochs: 50
    coarse_weight: 0.25
    modalities: by_size
    hidden: 256
    code: 512
    epochs: 1
    batch: 96
    learning_rate: 0.001
  mmsae:
    coarse_code: 128
    coarse_epochs: 50
    coarse_weight: 0.25
    modalities: by_size
    code: 512
    alternations: 5
  trangcn:
    coarse_code: 128
    coarse_epochs: 50
    coarse_weight: 0.25
    modalities: by_size
    hidden: 512
    code: 256
    epochs: 1
    batch: 100
    learning_rate: 0.0002
  c2ae:
    coarse_code: 128
    coarse_epochs: 50
    coarse_weight: 0.25
    modalities: by_size
    hidden: 1024
    code: 512
    epochs: 1
    batch: 100
    learning_rate: 0.0002
  hgm2r:
    coarse_code: 128
    coarse_epochs: 50
    coarse_weight: 1.0
    k:
    hidden: 1024
    code: 512
    autoencoder_epochs: 40
    autoencoder_learning_rate: 0.1
    width: 256
    anchors: 128
    epochs: 120
    learning_rate: 0.001
benchmark:
  feature_sets:
    - paper
    - foundation
  methods:
    - hert
    - hert_plus
    - hert_plus_open
    - sdml
    - cmcl
    - mmsae
    - trangcn
    - c2ae
    - hgm2r
    - hgm2r_open
    - cosine
    - coarse_first
    - hert_untrained
    - hert_no_retrace
    - hert_no_ce
    - hert_no_coherent
    - hert_gcn
    - hert_mlp
  baseline:
  seeds: 10
  held_out: true
  leave_one_out: true
  own_settings: {}
