# @package _global_
name: long_late
chunk_sizes: [64]
max_tokens: null
rows:
  - {method: late, chunk_size: "${chunk_sizes}", max_tokens: 8192}
  - {method: late, chunk_size: "${chunk_sizes}", window_overlap: [0, 0.125]}
  - {method: bm25, max_tokens: [8192, "${max_tokens}"]}
baseline: {method: late, max_tokens: 8192}
