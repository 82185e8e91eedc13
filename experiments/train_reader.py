"""Train mmarco to rate each sentence of what it reads, and write the changes to the package.

For each question it reads a stretch with evidence and a few that the first stage likes. The loss is
a softmax over their sentences, on top of the first stage's scores, so that it learns what words
alone do not tell. Its score for a whole stretch is held near mmarco's own.

It takes about 45 minutes on one core. Then run fit_selector.py and calibrate_selector.py.

DEEPPICK_DATA=DIR OMP_NUM_THREADS=1 python experiments/train_reader.py
"""

import random
from dataclasses import replace
from itertools import cycle, islice

import numpy as np
import torch
from evidence import TRAINED, shuffled, unit_index
from safetensors.torch import save_file
from scipy.special import softmax
from torch.nn import functional
from transformers import AutoModelForSequenceClassification

from deeppick import Selector
from deeppick.models import sentence_reader
from deeppick.models.files import locate
from deeppick.models.fused.architectures import read_architecture
from deeppick.models.fused.network import FusedNetwork
from deeppick.models.stock import load_weights
from deeppick.scoring.stages import weighted
from deeppick.text.spans import ragged_ranges

# How many questions of each set; those of a small one come round again, with other stretches.
QUESTIONS = dict(zip(TRAINED, (2400, 1600, 700, 500, 480, 240), strict=True))
FROZEN_LAYERS = 6
TOKENS = 1100
BATCH = 8
RATE, HEAD_RATE = 1e-4, 2e-3
ANCHOR = 0.03

SCORER = Selector(sentence_reader=False).scorer


def sampled(example, chance):
    """Some stretches' pieces, with each unit's first-stage score and share of the evidence."""
    signals = unit_index(SCORER, example.pages)[0].signals
    passages = signals.passages
    prior = weighted(signals.cheap(example.question), SCORER.weights("first"))
    target, shares = example.target([passages.spans]), softmax(prior)
    gold = passages.of_unit[chance.choice(len(target), p=target)]
    around = np.arange(gold - chance.integers(3), gold + chance.integers(3) + 1)
    chosen = np.union1d(
        passages.most_promising(shares, SCORER.rerank_tokens, len(example.question)),
        around.clip(0, len(passages.firsts) - 1),
    )
    stretches = passages.stretches(chosen)
    # Adding Gumbel noise and sorting draws without replacement.
    promise = np.log([shares[first:last].sum() for first, last in stretches])
    promise += chance.gumbel(size=len(promise))
    promise[stretches[:, 0].searchsorted(passages.firsts[gold], "right") - 1] = np.inf
    stretches = stretches[np.argsort(-promise)]
    sizes = [passages.sizes[first:last].sum() + len(example.question) for first, last in stretches]
    stretches = stretches[: max(np.cumsum(sizes).searchsorted(4 * TOKENS), 2)]
    units = ragged_ranges(stretches[:, 0], np.diff(stretches).ravel())
    pieces = [passages.pieces(*own) for own in stretches]
    return pieces, prior[units], target[units] / target[units].sum()


class Student(torch.nn.Module):
    def __init__(self, files):
        super().__init__()
        whole = load_weights(files, AutoModelForSequenceClassification, "float32")
        self.layers = whole.roberta.encoder.layer[FROZEN_LAYERS:]
        self.classifier, self.heads = whole.classifier, whole.config.num_attention_heads
        for weights in self.layers.parameters():
            weights.data = weights.data.clone()
            weights.requires_grad_(weights.ndim == 2)
        self.rate = torch.nn.Linear(whole.config.hidden_size, 1, bias=False)
        torch.nn.init.zeros_(self.rate.weight)
        full = read_architecture(files, "int8", classifier=False)
        self._frozen = FusedNetwork(replace(full, layers=full.layers[:FROZEN_LAYERS]), "int8")

    def forward(self, pairs):
        """Each pair's logit, and its tokens' ratings. The pairs run end to end, unpadded."""
        below = dict(self._frozen.run([pair.ids for pair in pairs]))
        lengths = [len(pair.ids) for pair in pairs]
        lengths.append(-sum(lengths) % 64 or 64)  # oneDNN builds a kernel for each count of rows
        states = torch.from_numpy(np.concatenate([below[i] for i in range(len(pairs))]))
        states = functional.pad(states, (0, 0, 0, lengths[-1]))
        with torch.autocast("cpu", torch.bfloat16):
            for layer in self.layers:
                states = layer.attention.output(self._attend(layer, states, lengths), states)
                states = layer.output(layer.intermediate(states), states)
        states = states.float().split(lengths)[:-1]
        logits = self.classifier(torch.stack([own[:1] for own in states]))
        return logits[:, 0], [self.rate(own)[:, 0] for own in states]

    def _attend(self, layer, states, lengths):
        own = layer.attention.self
        sides = (
            side(states).unflatten(1, (self.heads, -1)).transpose(0, 1).split(lengths, 1)
            for side in (own.query, own.key, own.value)
        )
        # On a CPU, these plain products train faster than torch's fused attention.
        mixed = [
            (q * q.shape[-1] ** -0.5 @ k.mT).softmax(-1) @ v for q, k, v in zip(*sides, strict=True)
        ]
        return torch.cat(mixed, 1).transpose(0, 1).flatten(1)


def loss_of(student, tokenizer, example, chance):
    stretches, prior, target = sampled(example, chance)
    pairs = sentence_reader.pair_tokens(tokenizer, example.question, stretches)
    logits, ratings = student(pairs)
    scores = []
    for stretch, pair, logit, own in zip(stretches, pairs, logits, ratings, strict=True):
        pieces = torch.from_numpy(pair.pieces)
        means = torch.zeros(len(stretch)).scatter_reduce(0, pieces, own, "mean", include_self=False)
        scores.append(means[1:] + sentence_reader.WHOLE_SHARE * logit)
    scores = torch.cat(scores) + 0.6 * torch.from_numpy(prior).float()
    taught = SCORER.reader.score(example.question, ["".join(own).strip() for own in stretches])
    drift = functional.mse_loss(logits, torch.from_numpy(taught))
    return functional.cross_entropy(scores, torch.from_numpy(target).float()), drift


def main():
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    examples = [
        example
        for own in shuffled(TRAINED, "training")
        for example in islice(cycle(own), QUESTIONS[own[0].kind])
    ]
    random.Random(0).shuffle(examples)
    files, chance = locate(SCORER.reranker), np.random.default_rng(0)
    student, tokenizer = Student(files), SCORER.reader.tokenizer
    tuned = {name: own for name, own in student.layers.named_parameters() if own.requires_grad}
    before = {name: own.detach().clone() for name, own in tuned.items()}
    groups = [
        {"params": list(tuned.values()), "lr": RATE},
        {"params": [student.rate.weight], "lr": HEAD_RATE},
    ]
    optimiser, steps = torch.optim.Adam(groups, fused=True), len(examples) // BATCH
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / 30, 1 - step / steps)
    )
    seen = []
    for done, example in enumerate(examples, 1):
        error, drift = loss_of(student, tokenizer, example, chance)
        (error + ANCHOR * drift).backward()
        seen.append([error.item(), drift.item()])
        if not done % BATCH:
            torch.nn.utils.clip_grad_norm_([*tuned.values(), student.rate.weight], 2.0 * BATCH)
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
        if not done % 200:
            print(f"{done} of {len(examples)}: loss and drift {np.mean(seen[-200:], axis=0)}")
    changes = {name: (own - before[name]).detach() for name, own in tuned.items()}
    save(changes, student.rate.weight.detach(), student.classifier)


def save(changes, rate, classifier):
    """Each change is rounded to half its matrix's deviation: far finer than int8 runs it."""
    tensors = {f"classifier.{name}": own for name, own in classifier.state_dict().items()}
    tensors["rate"] = rate[0]
    for name, change in changes.items():
        layer, _, rest = name.partition(".")
        name, step = f"encoder.layer.{FROZEN_LAYERS + int(layer)}.{rest}", change.std() / 2
        tensors[name] = (change / step).round().clamp(-127, 127).to(torch.int8)
        tensors[f"{name}.step"] = step
    save_file(tensors, sentence_reader.FILE)


if __name__ == "__main__":
    main()
