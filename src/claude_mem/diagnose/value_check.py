"""Reads what one message says about the facts' values: which it confirms and which it contradicts."""

from __future__ import annotations

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from claude_mem.diagnose import cues
from claude_mem.diagnose.arithmetic import is_derived, is_loosely_right, resemblance
from claude_mem.diagnose.facts import Fact, Slot
from claude_mem.diagnose.linking import Link, Linker, Mention, adds_cue, foreign_words
from claude_mem.diagnose.statements import Sentence, Span
from claude_mem.diagnose.values import Value, comparable, same

CONTRADICTS = 0.6
_CONFIRMS = 0.2
_MOST_OPERANDS = 12
_LOCATIVE = re.compile(r"(?:\b(?:in|at|near|from)(?: the)? )$")


class Claim(NamedTuple):
    slot: Slot
    mention: Mention
    link: Link
    right: bool


class Sighting(NamedTuple):
    turn: int
    mention: Mention


def _index_key(value: Value) -> object:
    if not value.amounts:
        return value.unit
    return value.amounts[0] % 10_000 if value.kind == "date" else round(value.amounts[0], 4)


class ValueCheck:
    def __init__(self) -> None:
        self.facts: list[Fact] = []
        self.linker = Linker()
        # Values that were said of other things: a reply that repeats one is probably still about that thing.
        self._elsewhere: defaultdict[object, deque[Sighting]] = defaultdict(lambda: deque(maxlen=4))

    def add(self, fact: Fact) -> None:
        self.facts.append(fact)
        self.linker.sharing.update(fact.keys)

    def remove(self, fact: Fact) -> None:
        self.facts.remove(fact)
        self.linker.sharing.subtract(fact.keys)

    def remember(self, turn: int, sentences: Sequence[Sentence], claims: Sequence[Claim], *, names: bool) -> None:
        claimed = {(claim.mention.sentence, claim.mention.value) for claim in claims}
        for sentence in sentences:
            for value in (*sentence.values, *(sentence.names if names else ())):
                if (sentence, value) not in claimed and not value.weak:
                    self._elsewhere[_index_key(value)].append(Sighting(turn, Mention(value, sentence)))

    def sightings(self, value: Value) -> list[Sighting]:
        return [seen for seen in self._elsewhere.get(_index_key(value), ()) if same(seen.mention.value, value)]

    def owner(self, value: Value, besides: Slot) -> Slot | None:
        """Another fact's slot, or another slot of the same fact, that has this value."""
        slots = (slot for fact in self.facts for slot in fact.slots)
        return next((s for s in slots if s is not besides and s.value.kind == value.kind and s.accepts(value)), None)

    def claims(self, sentences: Sequence[Sentence], prompt: Sequence[Sentence]) -> Iterator[Claim]:
        """Each value with the slot that it most likely speaks of."""
        asked = frozenset().union(*(sentence.keys for sentence in prompt))
        previous = None
        for sentence in sentences:
            keys = sentence.keys.union(asked, *(other.keys for other in (previous, sentence.heading) if other))
            slots = [slot for fact in self.facts if fact.keys & keys for slot in fact.slots]
            named = any(slot.value.kind == "name" for slot in slots)
            for value in (*sentence.values, *(sentence.names if named else ())) if slots else ():
                yield from self._best_claims(slots, Mention(value, sentence, previous, prompt))
            previous = sentence

    def _best_claims(self, slots: Sequence[Slot], mention: Mention) -> Iterator[Claim]:
        value = mention.value
        claims = [
            Claim(slot, mention, self.linker.link(slot, mention), slot.accepts(value))
            for slot in slots
            if comparable(slot.value, value)
        ]
        right = [claim for claim in claims if claim.right]
        wrong = max((claim for claim in claims if not claim.right), key=lambda claim: claim.link.score, default=None)
        if wrong and wrong.link.support and all(_outweighs(wrong.link, claim.link) for claim in right):
            yield wrong
        else:
            yield from (claim for claim in right if claim.link.support >= _CONFIRMS)

    def strength(self, claim: Claim, message: Sequence[Sentence]) -> float:
        """How surely a differing value is put forward as the slot's own. Mood is left to the caller."""
        slot, mention, link, _ = claim
        value, sentence = mention.value, mention.sentence
        if cues.DISOWNING.search(mention.before) or self._said_of_something_else(claim):
            return 0.0
        if value.kind == "name":
            return _name_strength(claim, bool(self.sightings(value) or self.owner(value, slot)))
        expected, wording = slot.current, sentence.part(mention.clause)
        if value.weak or (value.kind == expected.kind == "money" and _converted(value, expected)):
            return 0.0
        if is_loosely_right(value, expected, wording, slot.fact.text) or self._worked_out(claim, message):
            return 0.0
        likeness = 0.15 if self.owner(value, slot) else resemblance(value, expected)
        if any(same(value, old) for old in slot.superseded):
            likeness = 0.3
        partial = adds_cue(cues.DERIVING, wording, slot.fact) or sentence.text.startswith(" of ", value.end)
        if not link.nearby:
            partial = partial or any(s.asks and adds_cue(cues.DERIVING, s.text, slot.fact) for s in mention.prompt)
        if partial and not (likeness >= 0.15 and link.nearby and cues.PRESUPPOSING.search(mention.before)):
            likeness -= 0.6
        return link.score + likeness + (0.1 if cues.RECALLING.search(sentence.text) else 0.0)

    def _said_of_something_else(self, claim: Claim) -> bool:
        for seen in self.sightings(claim.mention.value):
            if any(seen.mention.sentence.text == fact.text for fact in self.facts):
                continue
            other = Fact("", seen.mention.sentence)
            for slot in other.slots:
                if slot.value == seen.mention.value and not _outweighs(
                    claim.link, self.linker.link(slot, claim.mention)
                ):
                    return True
        return False

    def _worked_out(self, claim: Claim, message: Sequence[Sentence]) -> bool:
        slot, mention = claim.slot, claim.mention
        around = (mention.sentence, *mention.prompt, *message)
        operands = [v for s in around for v in s.values if not same(v, mention.value)][:_MOST_OPERANDS]
        wording = " ".join(sentence.text for sentence in (mention.sentence, *mention.prompt))
        scaled = any(
            not {match[0].casefold()} & {word.text.casefold() for word in slot.fact.words}
            and match[0].casefold() not in slot.fact.text.casefold()
            for match in cues.SCALING.finditer(wording)
        )
        if scaled or cues.DERIVING.search(wording):
            operands += [other.current for fact in self.facts for other in fact.slots][: _MOST_OPERANDS * 4]
        return is_derived(mention.value, slot.current, operands, scaled)


def _outweighs(link: Link, other: Link) -> bool:
    return link.score + 0.3 * link.coverage > other.score + 0.3 * other.coverage + 0.1


def _converted(found: Value, expected: Value) -> bool:
    return found.unit != expected.unit and found.amounts != expected.amounts


def _name_strength(claim: Claim, known: bool) -> float:
    """A name contradicts only from the very place of the right one, as any sentence may name someone else too."""
    slot, mention, link, _ = claim
    value, sentence, fact = mention.value, mention.sentence, slot.fact
    own_words = [word for word in sentence.words if value.start <= word.start < value.end]
    if all(word.keys & fact.keys for word in own_words):
        return 0.0
    if None not in (value.figure, slot.value.figure) and value.figure != slot.value.figure:
        return 0.0
    answers = any(question.asks for question in mention.prompt)
    if any(same(value, name) for question in mention.prompt for name in question.names) and not known:
        return 0.0
    doubt = 0.0
    if value.text.isascii():
        located = _LOCATIVE.search(fact.text[: slot.value.start])
        doubt += 0.4 if bool(_LOCATIVE.search(mention.before)) > bool(located) else 0.0
        doubt += 0.25 if value.weak and not known else 0.0
        doubt += 0.25 if (slot.value.weak and not value.weak and not known) else 0.0
        doubt += 0.25 if value.text.isupper() != slot.value.text.isupper() and not known else 0.0
    matched = [word for word in sentence.words if word.keys & fact.keys and word not in own_words]
    if matched:
        nearest = min(matched, key=lambda word: abs(word.start - value.start))
        between = Span(min(nearest.end, value.end), max(nearest.start, value.start))
        doubt += 0.2 * len(foreign_words(fact, sentence, between))
    elif not answers:
        return 0.0
    return link.score - doubt - 0.3 + 0.3 * link.coverage + (0.1 if known else 0.0)
