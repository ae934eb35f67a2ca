"""How a new statement bears on an older one. The model weighs the evidence, and rules bound what it may conclude."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Literal

from claude_mem.curate.relations import model
from claude_mem.curate.relations.comparison import Comparison, weight
from claude_mem.curate.relations.statement import Statement, parse
from claude_mem.curate.relations.support import supports
from claude_mem.curate.sentences import sentences
from claude_mem.store.memories import fingerprint

if TYPE_CHECKING:
    from claude_mem.search.encoders import Encoders

__all__ = ["Relation", "decide", "relate", "relate_all", "supports"]

Relation = Literal["same", "replaces", "conflict", "adds", "unrelated"]

LONGEST_COMPARED = 600  # characters; a longer note holds many facts, so only its exact repeat is recognised
_SAME = 0.6
_REPLACES = 0.42
_REPLACES_BY_WORDING = 0.7  # when no value is denied or given a rival
_CONFLICT = 0.2
_UNRELATED = 0.35


def relate(old: str, new: str, encoders: Encoders | None, said: str | None = None) -> Relation:
    """`said` is the fuller quote that `new` was taken from, which may hold the "actually" or the "instead of"."""
    return relate_all([old], new, encoders, said)[0]


def relate_all(olds: Sequence[str], new: str, encoders: Encoders | None, said: str | None = None) -> list[Relation]:
    def judge(old: str) -> Relation:
        if fingerprint(old) == fingerprint(new):
            return "same"
        if max(len(old), len(new)) > LONGEST_COMPARED:
            return "unrelated"
        return decide(Comparison(parse(old), _as_said(new, said)), lambda pair: model.odds(pair, encoders))

    return [judge(old) for old in olds]


def decide(pair: Comparison, weigh: Callable[[Comparison], model.Odds]) -> Relation:
    if not pair.old.words or not pair.new.words or pair.different_things:
        return "unrelated"
    odds = weigh(pair)
    if odds.same >= _SAME and _may_merge(pair):
        return "same"
    if _may_clash(pair):
        if odds.replaces >= _odds_to_retire(pair):
            return "replaces"
        if odds.replaces >= _odds_to_dispute(pair):
            return "conflict"
    return "adds" if odds.unrelated < _UNRELATED else "unrelated"


def _as_said(text: str, said: str | None) -> Statement:
    """The statement, with the cues and the rejected values of the sentence that it came from."""
    statement = parse(text)
    if not said or said == text:
        return statement
    spoken = [parse(sentence[:LONGEST_COMPARED]) for sentence in sentences(said[: LONGEST_COMPARED * 4])]
    source = max(spoken, key=lambda sentence: len(sentence.keys & statement.keys), default=statement)
    slots = {(word.kind, word.group) for word in statement.words if word.is_value}
    rejected = [w for w in source.words if w.denied and w.key not in statement.keys and (w.kind, w.group) in slots]
    cues = source.cues & {"change", "now", "addition", "exception", "doubt"}
    return statement._replace(words=(*statement.words, *rejected), said_cues=cues)


def _may_merge(pair: Comparison) -> bool:
    """A merge keeps only the old wording, so the new one must have nothing of its own."""
    old, new = pair.old, pair.new
    if pair.asides or pair.flipped or old.own_values or new.own_values or new.own_parts or old.own_parts:
        return False
    if bool(old.statement.denied) != bool(new.statement.denied):
        return False
    if (new.statement.cues ^ old.statement.cues) & {"only", "doubt", "exception", "permitted", "addition"}:
        return False
    if pair.reordered or pair.swaps_one_word or any(word.key == "half" for word in (*old.own, *new.own)):
        return False
    # Words may be traded for others, but not added, nor left out: "never push" says more than "never push at night".
    lost, gained = (weight(word for word in side.own_topic if word.group != "measure") for side in (old, new))
    return gained <= lost <= 1 and (gained > 0 or lost < 1) and not any(w.role == "setting" for w in old.own_topic)


def _may_clash(pair: Comparison) -> bool:
    both_events = all("event" in side.statement.cues for side in (pair.old, pair.new))
    same_values = pair.old.values and not (pair.old.own_values or pair.new.own_values or pair.reordered)
    if same_values and not (pair.flipped or pair.new.statement.announces_change or pair.about_ownership):
        return False
    # "Never run Docker as root" is a rule within "we use Docker".
    if pair.old.refused and not (
        pair.contradicts or pair.rivals or pair.new.statement.announces_change or pair.old.topic
    ):
        return False
    return pair.in_touch and not (pair.different_subjects or (both_events and not pair.flipped))


def _odds_to_dispute(pair: Comparison) -> float:
    """Lower for a statement that speaks of a change or gives a reason, as corrections tend to."""
    explained = pair.asides or pair.new.statement.announces_change
    return _CONFLICT / (2 if explained else 1) * (2 if pair.drifts else 1)


def _odds_to_retire(pair: Comparison) -> float:
    """Likeness is never enough: something must be denied, given a rival value, or said to have changed."""
    new = pair.new.statement
    if pair.leaves_other_facts or pair.narrows or pair.different_modifiers or new.cues & {"doubt", "exception"}:
        return math.inf
    if pair.contradicts:
        if not (pair.old.own or pair.new.own):
            return 0.0
        return _REPLACES if any(word.is_value for word in pair.old.refused) else _REPLACES_BY_WORDING
    if "addition" in new.cues or not pair.anchored:
        return math.inf
    if new.announces_change:
        return _REPLACES if pair.rivals else _REPLACES_BY_WORDING
    holds_several = any(word.group == "several" for word in pair.old.shared)  # "supports CSV", "supports JSON"
    return _REPLACES if pair.rivals and not (pair.shifts_subject or pair.drifts or holds_several) else math.inf
