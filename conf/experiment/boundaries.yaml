# @package _global_
name: boundaries
chunk_sizes: [64]
rows:
  - {method: [naive, late], boundary: tokens, chunk_size: "${chunk_sizes}"}
  - {method: [naive, late], boundary: [sentences, semantic], chunk_size: 3}
baseline: {method: naive, boundary: tokens}
