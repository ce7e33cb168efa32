# Lighter settings, so that the demo takes minutes on two cores.
shards: {count: 2}
backbones:
  beside_foundation: [geometry]  # without siglip, a download of 1.5 GB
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
