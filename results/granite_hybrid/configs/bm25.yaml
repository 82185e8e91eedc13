method: bm25
model:
  name: ibm-granite/granite-embedding-small-english-r2
boundary: null
chunk_size: null
overlap: 0
max_tokens: null
windows: true
window_overlap: 0.125
