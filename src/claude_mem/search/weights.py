"""Weights of the signals. `python -m benchmarks.fit` prints the fitted ones."""

TURNS = {
    "words": 5.0,
    "characters": 3.0,
    "meaning": 8.0,
    "words nearby": 3.0,
    "conversation words": 2.0,
    "date": 3.0,
    "speaker": 2.0,
    "reply": -3.0,
}
TURNS_BIAS = -9.0
NOTES = {
    "words": 5.0,
    "characters": 3.0,
    "meaning": 12.0,
    "file": 4.0,
    "date": 3.0,
    "unconfirmed": -0.5,
    "expired": -2.0,
}
NOTES_BIAS = -5.0
