method: naive
model:
  name: sentence-transformers/all-MiniLM-L6-v2
  revision: 1110a243fdf4706b3f48f1d95db1a4f5529b4d41
  precision: int8
boundary: tokens
chunk_size: 64
overlap: 0
max_tokens: 8192
windows: true
