method: bm25
model:
  name: ibm-granite/granite-embedding-97m-multilingual-r2
  revision: d0638e6c9b1f30388df3fd3187951b547c422883
  precision: int8
boundary: null
overlap: 0
max_tokens: 8192
