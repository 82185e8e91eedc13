"""The other ways to do what deeppick does. Each function loads its model and returns the job."""

from functools import cache

import torch
from sentence_transformers import SentenceTransformer
from transformers import AutoModel, AutoTokenizer


@cache
def _sentence_transformer(name):
    return SentenceTransformer(name, device="cpu", model_kwargs={"dtype": torch.float32})


def stock_late(name, prompt):
    """One stock transformers pass for each text, pooled at the given sizes."""
    model = AutoModel.from_pretrained(name, dtype=torch.float32).eval()
    tokenizer = AutoTokenizer.from_pretrained(name)

    @torch.inference_mode()
    def job(texts, sizes):
        for text in texts:
            states = model(**tokenizer(prompt + text, return_tensors="pt")).last_hidden_state[0]
            for size in sizes:
                torch.stack([chunk.mean(0) for chunk in states.split(size)])

    return job


def sentence_transformers_naive(name, prompt):
    model = _sentence_transformer(name)

    def job(texts, sizes):
        found = model.tokenizer(texts, add_special_tokens=False, return_offsets_mapping=True)
        for size in sizes:
            chunks = [
                text[offsets[i][0] : offsets[i : i + size][-1][1]]
                for text, offsets in zip(texts, found["offset_mapping"], strict=True)
                for i in range(0, len(offsets), size)
            ]
            model.encode(chunks, prompt=prompt)

    return job


def chonkie_late(name, size):
    from chonkie import LateChunker, SentenceTransformerEmbeddings

    chunker = LateChunker(SentenceTransformerEmbeddings(_sentence_transformer(name)), size)
    return lambda texts: [chunker.chunk(text) for text in texts]


def afterthoughts_late(name, size):
    from afterthoughts import LateEncoder

    encoder = LateEncoder(name, device="cpu")
    return lambda texts: encoder.encode(
        texts, max_chunk_sents=None, max_chunk_tokens=size, show_progress=False
    )


def mteb_unchunked(name, data):
    """mteb's own encoding, search and scoring, on documents that are already in memory."""
    import mteb
    from datasets import Dataset

    def table(texts):
        return Dataset.from_dict({"id": list(texts), "text": list(texts.values())})

    task, model = mteb.get_task("NFCorpus"), _sentence_transformer(name)
    split = {
        "corpus": table(data.documents),
        "queries": table(data.queries),
        "relevant_docs": data.qrels,
    }
    task.dataset, task.data_loaded = {"default": {"test": split | {"top_ranked": None}}}, True
    return lambda: mteb.evaluate(
        model, task, cache=None, show_progress_bar=False, co2_tracker=False
    )
