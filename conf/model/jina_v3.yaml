name: jina_v3
