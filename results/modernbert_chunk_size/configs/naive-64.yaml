method: naive
model:
  name: nomic-ai/modernbert-embed-base
  precision: int8
boundary: tokens
chunk_size: 64
overlap: 0
max_tokens: 8192
windows: true
window_overlap: 0.125
