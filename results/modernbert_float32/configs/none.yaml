method: none
model:
  name: nomic-ai/modernbert-embed-base
boundary: null
chunk_size: null
overlap: 0
max_tokens: 8192
windows: true
window_overlap: 0.125
