# @package _global_
name: pipeline
task: pipeline
max_tokens: null
top_documents: 5
rows:
  - {method: hybrid}
baseline: {stage: retrieve}
notes:
  - >-
    "+ selector" orders the top documents by the reranker's score of the snippet that the selector
    picked; "+ ranker" hands those snippets and the retrieval ranks to the URL ranker.
  - These documents have no URLs or dates, so only the ranker's text and rank signals act.
