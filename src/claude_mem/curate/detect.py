"""Finds the durable statements in prompts: what was asked to be remembered, and what the model judges to last."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from claude_mem.curate.classify import STANDING, plain
from claude_mem.curate.durability import Judgement
from claude_mem.curate.explicit import requests_in
from claude_mem.curate.findings import Finding, finding, without_filler, without_request
from claude_mem.curate.sentences import is_make_believe, is_question, mask_quotes, own_words, sentences

if TYPE_CHECKING:
    from claude_mem.search.encoders import Encoders

__all__ = ["Finding", "detect"]

CLEAR = 0.6
CLEAR_WITHOUT_ENCODER = 0.7
LIKELY = 0.5
LIKELY_WITHOUT_ENCODER = 0.55
HOPELESS = 0.25  # below this on the surface, the encoder is not asked

LONGEST_STATEMENT = 400  # characters
MOST_SENTENCES = 24  # judged in one prompt: the first and the last, where people write around a paste
MOST_ENCODED = 6
MOST_LIKELY = 2
BRIEF_SENTENCES = 8  # a longer prompt is usually the brief of one task, whose rules end with it

# An active memory needs more than the model's word: wording that says it lasts, and none that says otherwise.
_FRAMES = {
    "=standing",
    "=henceforth",
    "=rule",
    "=ban",
    "=taste",
    "=habit",
    "=uses",
    "=decided",
    "=updated",
    "=identity",
    "=people",
    "=project",
}
_DOUBTS = {"=passing", "=unsure", "=hearsay", "=feeling", "=wish", "=trouble", "=past", "=pointing"}

_CLAUSE_BREAK = re.compile(
    r"[,;:]? (?:but|because|since|so that|so) |, and |[;:] | [-–—] "
    r"|, (?=(?:we|i|you|please|don'?t|do not|never|always|use|keep|make sure|let'?s) )"
    r"|；|，(?=但|不过|因为|所以|另外|我|以后|别|不要)",
    re.IGNORECASE,
)
_RULE_FOLLOWS = re.compile(
    r"(?:[,;] (?:and |but )?| (?:and|but) |[，；](?:但是?|不过|另外|还有)?)(?=from now on|going forward"
    r"|in (?:the )?future,|以后|今后|从现在)",
    re.IGNORECASE,
)
_POLITE_REQUEST = re.compile(r"(?:can|could|would) (?:you|we) |能不能|可不可以|可以", re.IGNORECASE)
_LAST_CLAUSE = re.compile(r"(?:, |，)[^,，]*$")


class _Statement(NamedTuple):
    quote: str
    whole: Judgement
    clauses: list[Judgement]
    asserted: bool  # not part of a question


def detect(prompts: Sequence[str], encoders: Encoders | None) -> list[list[Finding]]:
    """The findings of each prompt: its explicit requests, its clear statements, then the best likely ones."""
    return [_findings(own_words(prompt), encoders) for prompt in prompts]


def _findings(words: str, encoders: Encoders | None) -> list[Finding]:
    requested = requests_in(words)
    parts = sentences(words)
    statements = list(_statements(parts, requested))
    if encoders is not None:
        _add_meaning(statements, encoders)
    clear, likely = [], []
    for statement in statements:
        if statement.asserted and _is_clear(statement.whole, in_brief=len(parts) > BRIEF_SENTENCES):
            clear.append(finding(statement.whole.text, statement.quote, "clear"))
        elif (margin := max(map(_likely_margin, [statement.whole, *statement.clauses]))) >= 0:
            likely.append((margin, statement.whole.text, statement.quote))
    guesses = [finding(text, quote, "likely") for _, text, quote in sorted(likely, reverse=True)[:MOST_LIKELY]]
    return [*requested, *filter(None, clear + guesses)]


def _statements(parts: list[str], requested: list[Finding]) -> Iterator[_Statement]:
    """The sentences that could state something of the person's own, cut down to the part that does."""
    if len(parts) > MOST_SENTENCES:
        parts = parts[: MOST_SENTENCES // 2] + parts[-MOST_SENTENCES // 2 :]
    for sentence in dict.fromkeys(part for part in parts if len(part) <= LONGEST_STATEMENT):
        if is_make_believe(sentence):
            return
        if any(sentence in request.quote or request.quote in sentence for request in requested):
            continue
        text = without_filler(without_request(sentence))
        if (rule := _RULE_FOLLOWS.search(mask_quotes(text))) and len(text) - rule.end() > len("going forward"):
            text = text[rule.end() :]
        asserted = not is_question(text)
        if not asserted and not (_POLITE_REQUEST.match(text) and STANDING.search(plain(text))):
            text = _LAST_CLAUSE.sub("", text)
            if is_question(text):
                continue
        if _is_long_enough(text):
            clauses = [clause for clause in _CLAUSE_BREAK.split(text) if clause != text and _is_long_enough(clause, 4)]
            yield _Statement(sentence, Judgement(text), [Judgement(clause) for clause in clauses[:4]], asserted)


def _is_long_enough(text: str, words: int = 2) -> bool:
    return len(text.split()) >= words or (not text.isascii() and len(text) >= 2 * words)


def _add_meaning(statements: list[_Statement], encoders: Encoders) -> None:
    judgements = [judgement for statement in statements for judgement in (statement.whole, *statement.clauses)]
    for judgement in sorted(judgements, key=lambda judged: -judged.scores.worth_a_look)[:MOST_ENCODED]:
        if judgement.scores.worth_a_look >= HOPELESS and (encoder := encoders.for_texts(judgement.text)):
            judgement.add_meaning(encoder)


def _is_clear(judgement: Judgement, in_brief: bool) -> bool:
    cues, scores = judgement.features.keys(), judgement.scores
    needed = CLEAR if scores.by_meaning else CLEAR_WITHOUT_ENCODER
    if "=henceforth" not in cues:
        needed += 0.2 * (cues.isdisjoint(_FRAMES) + (not cues.isdisjoint(_DOUBTS)) + in_brief)
    return scores.durable >= needed


def _likely_margin(judgement: Judgement) -> float:
    return judgement.scores.worth_a_look - (LIKELY if judgement.scores.by_meaning else LIKELY_WITHOUT_ENCODER)
