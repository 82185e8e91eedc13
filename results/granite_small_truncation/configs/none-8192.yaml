method: none
model:
  name: ibm-granite/granite-embedding-small-english-r2
  revision: 2ab6fa8ea2d674564defd37171ae19079b864b33
  precision: int8
window_overlap: 0.125
overlap: 0
max_tokens: 8192
windows: false
