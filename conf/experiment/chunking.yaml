# @package _global_
name: chunking
chunk_sizes: [64]
rows:
  - {method: none}
  - {method: [naive, late], chunk_size: "${chunk_sizes}"}
  - {method: bm25}
baseline: {method: none}
claims:
  - id: "3"
    text: Naive chunking beats no chunking
    datasets: [qmsum, narrativeqa, 2wikimqa]
    expect: higher
    of: {method: naive, chunk_size: 64, max_tokens: 8192}
    against: {method: none}
  - id: "4"
    text: Late chunking is ahead of no chunking
    datasets: [nfcorpus]
    expect: higher
    of: {method: late, chunk_size: 64, max_tokens: 8192}
    against: {method: none}
  - id: "5"
    text: At 64 tokens, late is behind naive
    datasets: [narrativeqa, 2wikimqa]
    expect: lower
    of: {method: late, chunk_size: 64, max_tokens: 8192}
    against: {method: naive, chunk_size: 64}
