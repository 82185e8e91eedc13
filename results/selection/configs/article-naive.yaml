method: naive
model:
  name: nomic-ai/modernbert-embed-base
  precision: int8
chunk_size: 300
reranker:
  name: cross-encoder/mmarco-mMiniLMv2-L12-H384-v1
  precision: int8
rerank_tokens: 4600
bm25: true
token_match: true
context: true
variable_length: true
