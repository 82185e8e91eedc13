"""The fused CPU network against transformers, on random weights that make every part count."""

import os
import subprocess
import sys
from copy import deepcopy

import numpy as np
import pytest
import safetensors.torch
import torch
import transformers

from deeppick import DeeppickError
from deeppick.models.config import ModelConfig
from deeppick.models.files import locate
from deeppick.models.fused import linear
from deeppick.models.fused.network import FusedNetwork
from deeppick.models.network import load_network
from deeppick.models.stock import StockNetwork

MODERN = {"max_position_embeddings": 4096, "cls_token_id": 0, "sep_token_id": 2}
BIASES = {"attention_bias": True, "mlp_bias": True, "norm_bias": True}
KINDS = {
    "bert": ("BertModel", {"hidden_size": 64}),
    "roberta": ("XLMRobertaModel", {"hidden_size": 128}),
    "modernbert": ("ModernBertModel", {"hidden_size": 128, "local_attention": 128, **MODERN}),
    "narrow modernbert": (
        "ModernBertModel",
        {"hidden_size": 64, "local_attention": 10, "hidden_activation": "silu", **MODERN, **BIASES},
    ),
    "bert reranker": ("BertForSequenceClassification", {"hidden_size": 64}),
    "roberta reranker": ("RobertaForSequenceClassification", {"hidden_size": 64}),
}


@pytest.fixture(scope="module")
def saved(save_tiny):
    def save(kind, **changes):
        name, options = KINDS[kind]
        network_class = getattr(transformers, name)
        folder = save_tiny(network_class, **({"intermediate_size": 96} | options | changes))
        network = deepcopy(network_class.from_pretrained(folder).eval().requires_grad_(False))
        for values in network.parameters():
            if values.ndim == 1:  # biases and norms start as zeros and ones
                values += 0.2 * torch.randn_like(values)
            else:
                values *= 0.4
        network.save_pretrained(folder)
        return locate(ModelConfig(name=folder)), network

    return save


def sequences(lengths):
    dice = np.random.default_rng(0)
    # Few different ids, so that RoBERTa's padding id is among them.
    return [dice.integers(0, 40, length) for length in lengths]


def worst_error(network, stock, texts, types=None):
    found = dict(network.run(texts, type_ids=types))
    errors = []
    for i, ids in enumerate(texts):
        typed = {"token_type_ids": torch.from_numpy(types[i])[None]} if types else {}
        expected = stock(torch.from_numpy(ids)[None], **typed)[0][0].numpy()
        errors.append(
            np.linalg.norm(found[i][: len(expected)] - expected) / np.linalg.norm(expected)
        )
    return max(errors)


@pytest.mark.parametrize("kind", KINDS)
def test_float32_equals_transformers_at_every_length(saved, kind):
    files, stock = saved(kind)
    network = load_network(files, "cpu", "float32", classifier="reranker" in kind)
    assert isinstance(network, FusedNetwork)
    texts = sequences([1, 2, 7, 31, 32, 33, 65, 66, 161, 500] + [700, 2100] * ("modern" in kind))
    types = [ids % 2 for ids in texts] if "reranker" in kind else None
    assert worst_error(network, stock, texts, types) < 1e-4


@pytest.mark.parametrize(("precision", "bound"), [("bfloat16", 0.02), ("int8", 0.05)])
@pytest.mark.parametrize("kind", ["bert", "modernbert"])
def test_lower_precisions_stay_close(saved, kind, precision, bound):
    files, stock = saved(kind)
    error = worst_error(load_network(files, "cpu", precision), stock, sequences([5, 40, 300]))
    assert 1e-4 < error < bound


@pytest.mark.parametrize("leading", [1, 3, 40])
@pytest.mark.parametrize("kind", ["bert", "modernbert", "narrow modernbert"])
def test_leading_rows_are_the_same_without_the_rest(saved, kind, leading):
    files, stock = saved(kind, num_hidden_layers=6)
    texts = sequences([1, 7, 45, 130, 500] + [2100] * ("modern" in kind))
    for i, rows in load_network(files, "cpu", "float32").run(texts, leading=leading):
        expected = stock(torch.from_numpy(texts[i])[None])[0][0, :leading].numpy()
        assert rows == pytest.approx(expected, abs=1e-3)


def test_an_int8_text_does_not_depend_on_its_neighbours(saved):
    network = load_network(saved("modernbert")[0], "cpu", "int8")
    texts = sequences([90, 20, 33, 200, 400])
    together = dict(network.run(texts))
    for i, ids in enumerate(texts):
        assert np.array_equal(together[i], dict(network.run([ids]))[0])


@pytest.mark.parametrize("changes", [{"hidden_act": "relu"}, {"hidden_size": 96}])
@pytest.mark.parametrize(("precision", "bound"), [("float32", 1e-4), ("int8", 0.05)])
def test_an_unusual_model_goes_to_transformers(saved, changes, precision, bound):
    files, stock = saved("bert", **changes)
    network = load_network(files, "cpu", precision)
    assert isinstance(network, StockNetwork)
    assert worst_error(network, stock, sequences([9, 10, 50])) < bound


def test_weights_of_another_shape_are_refused(saved):
    files, _ = saved("bert")
    weights = safetensors.torch.load((files.folder / "model.safetensors").read_bytes())
    weights["encoder.layer.1.output.dense.bias"] = torch.zeros(32)
    safetensors.torch.save_file(weights, files.folder / "model.safetensors")
    with pytest.raises(DeeppickError, match="Cannot load"):
        load_network(locate(files.config), "cpu", "float32")


def missing(*_):
    raise AttributeError("'_OpNamespace' object has no attribute")


def wrong(weight, scales):
    return lambda rows: torch.zeros(len(rows), len(weight))


@pytest.mark.parametrize("onednn", [missing, wrong])
@pytest.mark.parametrize(
    ("precision", "bound"), [("float32", 1e-4), ("bfloat16", 0.02), ("int8", 0.05)]
)
def test_private_torch_calls_may_fail(saved, monkeypatch, onednn, precision, bound):
    monkeypatch.setattr(linear, "_onednn", onednn)
    monkeypatch.setattr(linear, "onednn_works", linear.onednn_works.__wrapped__)
    files, stock = saved("bert")
    assert worst_error(load_network(files, "cpu", precision), stock, sequences([5, 40])) < bound


def test_it_runs_without_a_compiler_or_transformers_and_leaves_threads_alone(saved):
    files, _ = saved("bert")
    files.load_tokenizer()
    script = f"""
import sys, torch
from concurrent.futures import ThreadPoolExecutor
from deeppick import Retriever
before = torch.get_num_threads()
Retriever(method="naive", model={str(files.folder)!r}).index({{"a": "some words " * 900}})
assert "transformers" not in sys.modules
assert before == torch.get_num_threads() == ThreadPoolExecutor().submit(torch.get_num_threads).result()
"""
    environment = os.environ | {"PATH": "", "OMP_NUM_THREADS": "2"}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
