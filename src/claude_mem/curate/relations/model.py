"""A small network over a comparison's features. training/relations writes its weights, one set for each encoder."""

from __future__ import annotations

from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from claude_mem.curate.relations.comparison import Comparison
from claude_mem.curate.relations.features import word_features
from claude_mem.errors import ModelError

if TYPE_CHECKING:
    from claude_mem.search.encoders import Encoder, Encoders

WEIGHTS = "weights.npz"
WORDS_ONLY = "words"
LAYERS = ("hidden", "hidden_bias", "output", "output_bias")


class Odds(NamedTuple):
    """Probabilities that add up to one."""

    same: float
    replaces: float
    adds: float
    unrelated: float


def variant_of(encoder: Encoder | None) -> str:
    """The name of the weights for an encoder: its own name, whoever published the copy."""
    return encoder.name.replace("\\", "/").rstrip("/").rpartition("/")[2] if encoder else WORDS_ONLY


def features(pair: Comparison, encoder: Encoder | None) -> list[float]:
    if encoder is None:
        return word_features(pair)
    old, new = encoder.encode([pair.old.statement.text, pair.new.statement.text])
    return [*word_features(pair), float(old @ new)]


def odds(pair: Comparison, encoders: Encoders | None) -> Odds:
    """Judged on the words alone when the encoder is missing, broken, or not one that the network was trained with."""
    encoder = encoders.for_texts(pair.old.statement.text, pair.new.statement.text) if encoders else None
    if f"{variant_of(encoder)}.{LAYERS[0]}" not in _weights():
        encoder = None
    try:
        inputs = features(pair, encoder)
    except ModelError:
        encoder, inputs = None, features(pair, None)
    layers = (_weights()[f"{variant_of(encoder)}.{layer}"] for layer in LAYERS)
    return Odds(*forward(np.array(inputs, np.float32), *layers).tolist())


def forward(inputs: NDArray[np.float32], *layers: NDArray[np.float32]) -> NDArray[np.float32]:
    hidden, hidden_bias, output, output_bias = layers
    scores = np.maximum(inputs @ hidden + hidden_bias, 0) @ output + output_bias
    raised = np.exp(scores - scores.max(axis=-1, keepdims=True))
    probabilities: NDArray[np.float32] = raised / raised.sum(axis=-1, keepdims=True)
    return probabilities


@cache
def _weights() -> dict[str, NDArray[np.float32]]:
    with files(__package__).joinpath(WEIGHTS).open("rb") as file, np.load(file) as arrays:
        return {name: arrays[name].astype(np.float32) for name in arrays.files}
