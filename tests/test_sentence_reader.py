"""The trained reader against plain transformers, and the cascade's two model stages."""

import numpy as np
import pytest
import torch
from safetensors.torch import load
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from deeppick import DeeppickError, Index, Retriever, Selector
from deeppick.models import sentence_reader
from deeppick.models.config import ModelConfig, RerankerConfig
from deeppick.models.files import locate
from deeppick.models.fused import architectures
from deeppick.models.loading import load_reranker
from deeppick.scoring import cascade, relevance
from deeppick.scoring.passages import Passages
from deeppick.text.page import Page

QUESTION = "Who built the lighthouse?"
STRETCH = [
    "Skerry Point\n",
    "Gulls nest here. ",
    "Ann Moray built the lighthouse. ",
    "Прилив высокий.",
]
SHIPPED = sentence_reader.FILE.read_bytes()


@pytest.fixture(scope="module")
def exact(need):
    return RerankerConfig(name=need("mmarco"), precision="float32")


@pytest.fixture(scope="module")
def expected(exact):
    folder, trained = locate(exact).folder, load(SHIPPED)
    network = AutoModelForSequenceClassification.from_pretrained(folder).eval()
    for name, weights in network.roberta.named_parameters():
        if name in trained:
            weights.data = weights.data + trained[name] * trained[f"{name}.step"]
    tokens = AutoTokenizer.from_pretrained(folder)(QUESTION, "".join(STRETCH), return_tensors="pt")
    with torch.no_grad():
        output = network(**tokens, output_hidden_states=True)
    logit, by_token = output.logits.item(), output.hidden_states[-1][0] @ trained["rate"]
    edges = np.cumsum([len(piece) for piece in STRETCH]).tolist()
    rows = [
        sorted(
            {tokens.char_to_token(at, sequence_index=1) for at in range(start, end - 1)} - {None}
        )
        for start, end in zip(edges, [*edges[1:-1], edges[-1] + 1], strict=False)
    ]
    return [logit, *(by_token[own].mean().item() + logit / 4 for own in rows)]


@pytest.mark.parametrize("fused", [True, False])
def test_it_equals_transformers_with_the_changes_added(exact, expected, monkeypatch, fused):
    if not fused:
        monkeypatch.setattr(architectures, "read_architecture", lambda *_: None)
    reader = sentence_reader.SentenceReader(
        locate(exact), load_reranker(exact).tokenizer, "cpu", "float32"
    )
    longer = ["", "A longer text, so that the other is padded. " * 3]
    assert reader.rate(QUESTION, [STRETCH, longer])[0] == pytest.approx(expected, abs=2e-3)


def test_it_rates_a_finding_above_a_sentence_that_only_repeats_the_question(need):
    stretch = [
        "",
        "We set out to compare the effect of ginger with that of a placebo on nausea. ",
        "Nausea was less frequent with ginger (12% against 31%, p = 0.01). ",
        "The trial was registered in May.",
    ]
    reader = Selector(reranker=need("mmarco")).scorer.reader
    (rated,) = reader.rate("Does ginger reduce nausea more than a placebo?", [stretch])
    assert rated[1:].argmax() == 1


def test_it_is_small_and_only_for_the_weights_it_was_trained_on(need):
    assert len(SHIPPED) < 15e6
    assert Selector(
        reranker=str(locate(RerankerConfig(name=need("mmarco"))).folder)
    ).scorer.reads_sentences
    assert not Selector(reranker="msmarco").scorer.reads_sentences
    assert not Selector(sentence_reader=False).scorer.reads_sentences


def test_a_folder_copy_of_the_passage_model_gives_the_same_relevance(need, prose, tmp_path):
    need("mmarco")
    copy = tmp_path / "nameless"
    copy.symlink_to(locate(ModelConfig(name=need("granite_multilingual"))).folder)
    by_name, by_folder = (
        Selector(passage_model=model).select(QUESTION, prose[:1500], 300).relevance
        for model in ("granite_multilingual", copy)
    )
    assert by_folder == pytest.approx(by_name, rel=1e-4)


def test_a_stretch_stays_within_one_section_and_takes_no_rows():
    body = "This sentence is here to fill the passage up. " * 60
    page = Page(
        f"# A\n\n{body}\n\n# B\n\n{body[:900]}\n\n| x | y |\n|---|---|\n| 1 | 2 |\n| 3 | 4 |\n"
    )
    passages = Passages([page, Page(body)])
    stretches = passages.stretches(np.arange(len(passages.firsts))[::-1])
    assert np.array_equal(stretches[1:, 0], stretches[:-1, 1])
    assert len(stretches) < len(passages.firsts)
    texts = [passages.text(*own) for own in stretches]
    assert max(map(len, texts)) <= 1510
    assert not any("# B" in text and text.startswith("A") for text in texts)
    assert {"B\nx: 1; y: 2", "B\nx: 3; y: 4"} <= set(texts)
    assert all(passages.owners[first] == passages.owners[last - 1] for first, last in stretches)


def test_every_set_of_parts_has_weights():
    for number in range(2 ** len(cascade.PARTS)):
        without = [part for i, part in enumerate(cascade.PARTS) if number >> i & 1]
        for stage in ("first", "second", "specific", "broad"):
            assert cascade.FITTED.weights[cascade.variant(stage, without)]
        cues = {"cover"} - {"cover" * ("bm25" in without)}
        cues |= {"cosine"} - {"cosine" * ("passage_model" in without)}
        name = relevance.page_variant(cues, "sentence_reader" not in without)
        assert cues == relevance.FITTED.weights[name].keys() & {"cover", "cosine"}


class Synonyms:
    """Knows that a beacon is a lighthouse, and counts what it is asked to encode."""

    def __init__(self):
        self.texts = []

    def encode(self, texts, role):
        self.texts += texts * (role == "document")
        return [[1, 5 * ("beacon" in text or "lighthouse" in text)] for text in texts]


def test_the_passage_model_finds_what_shares_no_word_and_encodes_it_once(prose):
    page = f"{prose[:6000]}\n\nAnn Moray raised a beacon.\n\n{prose[6000:9000]}"
    lexical = {"reranker": None, "token_match": False}
    without = Selector(passage_model=None, **lexical)
    assert "beacon" not in str(without.select("lighthouse", page, 600))
    index = Selector(passage_model=(model := Synonyms()), **lexical).index(page)
    assert "beacon" in str(index.select("lighthouse", 600))
    encoded = len(model.texts)
    index.select("lighthouse", 900)
    assert len(model.texts) == encoded


def test_the_passage_model_reads_no_more_of_a_longer_page(prose):
    model = Synonyms()
    page = " ".join(f"Part {i}. {prose}" for i in range(20))
    Selector(passage_model=model, reranker=None, token_match=False).select("tuples", page)
    assert sum(map(len, model.texts)) < 45_000 < len(page) / 10


def test_an_index_asks_for_your_own_passage_model_again(tmp_path):
    settings = {"method": "cascade", "reranker": None, "token_match": False}
    texts = {"cats": "Cats sleep all day.", "coast": "Ann Moray raised a beacon."}
    Retriever(passage_model=Synonyms(), **settings).index(texts).save(tmp_path / "index")
    with pytest.raises(DeeppickError, match="passage_model="):
        Index.load(tmp_path / "index")
    index = Index.load(tmp_path / "index", passage_model=Synonyms())
    assert index.search("lighthouse")[0].doc_id == "coast"


def test_those_who_avoid_local_models_get_no_passage_model():
    assert Selector(reranker="jina_reranker").config.passage_model is None
    assert Selector(token_match=False).config.passage_model is None
    assert Selector().config.passage_model.precision == "int8"


def test_the_models_read_only_the_beginning_of_a_very_long_question(prose):
    class Measuring(Synonyms):
        def encode(self, texts, role):
            self.texts += texts * (role == "query")
            return [[1, len(text)] for text in texts]

    selector = Selector(passage_model=(model := Measuring()), reranker=None, token_match=False)
    assert selector.select("tuple " * 15_000, prose, 500).snippets
    assert max(map(len, model.texts)) == 2000
