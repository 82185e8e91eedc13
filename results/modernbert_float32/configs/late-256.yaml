method: late
model:
  name: nomic-ai/modernbert-embed-base
boundary: tokens
chunk_size: 256
overlap: 0
max_tokens: 8192
windows: true
window_overlap: 0.125
