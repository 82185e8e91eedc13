name: multilingual_minilm
