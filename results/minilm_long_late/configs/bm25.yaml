method: bm25
boundary: null
overlap: 0
max_tokens: null
