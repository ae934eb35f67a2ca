"""What each signal adds to the log-odds that a text is wanted. `python -m benchmarks.fit` prints TURNS and RECALL."""

TURNS = {
    "bias": -11.7,
    "words": 0.91,
    "characters": 3.37,
    "meaning": 1.65,
    "words with previous": 0.97,
    "words of previous": -0.59,
    "words nearby": 0.41,
    "meaning nearby": 2.62,
    "answers": 2.15,
    "conversation": 1.43,
    "opens": 1.08,
    "asks": -0.26,
    "first person": 0.47,
    "reply": -3.52,
    "speaker": 1.92,
    "says when": 0.94,
    "says amount": 0.91,
    "date": 1.29,
    "near the date": 3.0,
    "echo": 2.35,
    "commonplace": -0.41,
    "same days": 0.31,
}
# Set by hand: there are too few labelled prompts to fit more than the ratios of the first three.
NOTES = {
    "bias": -5.5,
    "words": 3.0,
    "characters": 3.6,
    "meaning": 12.0,
    "file": 4.0,
    "date": 2.0,
    "unconfirmed": -0.5,
    "expired": -2.0,
}
RECALL = {
    "bias": -1.05,
    "match": 3.0,
    "behind the best": -3.0,
    "strong match": 35.0,
    "weak match": -30.0,
    "file": 9.0,
    "asks for work": 2.36,
    "on topic": 9.38,
    "crowd": -8.48,
}
RECALL_BY_WORDS = {"bias": -5.4, "match": 15.0, "file": 9.0}
POINTER = {"bias": -9.0, "meaning": 10.0, "rare words": 6.0}
