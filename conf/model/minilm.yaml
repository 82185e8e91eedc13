name: minilm
