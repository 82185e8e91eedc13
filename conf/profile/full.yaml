# @package _global_
default_model: modernbert
long_context_model: modernbert
chunk_sizes: [8, 16, 32, 64, 128, 256, 512, 1024]
