name: jina_api
