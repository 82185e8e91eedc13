method: none
model:
  name: sentence-transformers/all-MiniLM-L6-v2
  precision: int8
boundary: null
chunk_size: null
overlap: 0
max_tokens: model
windows: true
window_overlap: 0.125
