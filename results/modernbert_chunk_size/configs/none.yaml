method: none
model:
  name: nomic-ai/modernbert-embed-base
  revision: d556a88e332558790b210f7bdbe87da2fa94a8d8
  precision: int8
window_overlap: 0.125
overlap: 0
max_tokens: 8192
windows: true
