# @package _global_
defaults: [full, _self_]

default_model: jina_v3
long_context_model: jina_v3
