# @package _global_
default_model: minilm
long_context_model: granite_small
chunk_sizes: [16, 32, 64, 128]
sample_documents: auto # 30 long documents or 500 short ones
sample_queries: auto # only where each query is costly: selection, url_ranking, pipeline
