"""What each signal adds to the log-odds that a text is wanted. `python -m benchmarks.fit` prints TURNS and RECALL."""

TURNS = {
    "bias": -12.0,
    "words": 1.5,
    "every word": 1.5,
    "characters": 4.09,
    "meaning": 1.43,
    "words with previous": 0.58,
    "words of previous": -0.28,
    "words nearby": 0.69,
    "meaning nearby": 1.69,
    "answers": 2.06,
    "conversation": 1.07,
    "conversation meaning": 1.24,
    "personal conversation": 2.43,
    "dated": 0.15,
    "opens": 1.0,
    "asks": -0.22,
    "first person": 0.31,
    "reply": -3.46,
    "speaker": 2.03,
    "says when": 0.49,
    "says amount": 1.02,
    "date": 1.56,
    "near the date": 2.45,
    "echo": 2.38,
}
# Set by hand: there are too few labelled prompts to fit more than the ratios of the first three.
NOTES = {
    "bias": -5.5,
    "words": 3.0,
    "every word": 3.0,
    "characters": 3.6,
    "meaning": 12.0,
    "file": 4.0,
    "date": 2.0,
    "unconfirmed": -0.5,
    "expired": -2.0,
}
RECALL = {
    "bias": -0.65,
    "match": 1.5,
    "behind the best": -1.5,
    "strong match": 35.0,
    "weak match": -25.0,
    "file": 9.0,
    "asks for work": 2.7,
    "on topic": 7.39,
    "crowd": -7.83,
}
RECALL_BY_WORDS = {"bias": -5.4, "match": 15.0, "file": 9.0}
POINTER = {"bias": -9.0, "meaning": 10.0, "rare words": 6.0}
