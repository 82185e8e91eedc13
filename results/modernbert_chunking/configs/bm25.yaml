method: bm25
model:
  name: nomic-ai/modernbert-embed-base
  revision: d556a88e332558790b210f7bdbe87da2fa94a8d8
  precision: int8
boundary: null
overlap: 0
max_tokens: 8192
