# @package _global_
name: baselines
max_tokens: null
rows:
  - {method: bm25}
  - {method: none, max_tokens: model}
baseline: {method: bm25}
