method: late
model:
  name: sentence-transformers/all-MiniLM-L6-v2
boundary: sentences
chunk_size: 3
overlap: 0
max_tokens: 8192
windows: true
window_overlap: 0.125
