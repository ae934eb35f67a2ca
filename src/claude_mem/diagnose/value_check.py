"""Reads what one message says about the facts' values: which it confirms and which it contradicts."""

from __future__ import annotations

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from claude_mem.diagnose import cues
from claude_mem.diagnose.arithmetic import is_derived, is_loosely_right, resemblance, scrambled
from claude_mem.diagnose.facts import Fact, Slot
from claude_mem.diagnose.linking import Link, Linker, Mention, adds_cue, foreign_words
from claude_mem.diagnose.statements import Sentence, Span
from claude_mem.diagnose.values import Value, comparable, same

CONTRADICTS = 0.55
_CONFIRMS = 0.2
_MOST_OPERANDS = 12
_RANGE = re.compile(r"\d[万k元°C%]{0,2}(?: ?[-–~～] ?| to |[到至])[$¥€£]?\d|between \S{1,12} and \S?\d")
_AFTER_SUBJECT = re.compile(r"\W*$|'s| (?:is|was|will|has|had|[a-z]+(?:s|ed))\b")
_LOCATIVE = re.compile(r"\b(?:in|at|near|from|to|with|via|for)(?: the)? $")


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
        self._marks: dict[Fact, frozenset[object]] = {}  # the words and values by which a fact may come up
        # Values that were said of other things: a reply that repeats one is probably still about that thing.
        self._elsewhere: defaultdict[object, deque[Sighting]] = defaultdict(lambda: deque(maxlen=4))

    def add(self, fact: Fact) -> None:
        self.facts.append(fact)
        self._marks[fact] = fact.sentence.marks | {_index_key(slot.value) for slot in fact.slots if len(fact.slots) > 1}
        self._marks[fact] |= {scrambled(slot.value) for slot in fact.slots}
        self.linker.sharing.update(fact.keys)

    def remove(self, fact: Fact) -> None:
        self.facts.remove(fact)
        del self._marks[fact]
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
        asked = frozenset().union(*(sentence.marks for sentence in prompt))
        named = frozenset().union(*(fact.keys for fact in self.facts if fact.sentence.names))
        for previous, sentence in zip([None, *sentences], sentences, strict=False):
            names = sentence.names if named & sentence.keys or (not previous and named & asked) else []
            if sentence.values or names:
                marks: set[object] = {*sentence.marks, *asked, *map(_index_key, sentence.values)}
                marks.update(filter(None, map(scrambled, sentence.values)))
                marks.update(*(other.marks for other in (previous, sentence.heading) if other))
                slots = [slot for fact in self.facts if not marks.isdisjoint(self._marks[fact]) for slot in fact.slots]
                for value in (*sentence.values, *names):
                    yield from self._best_claims(slots, Mention(value, sentence, previous, prompt))

    def _best_claims(self, slots: Sequence[Slot], mention: Mention) -> Iterator[Claim]:
        value = mention.value
        claims = [
            Claim(slot, mention, self.linker.link(slot, mention), slot.accepts(value))
            for slot in slots
            if comparable(slot.value, value)
        ]
        right = [claim for claim in claims if claim.right]
        agreed = {claim.slot.fact for claim in right}
        wrong = max((claim for claim in claims if claim.slot.fact not in agreed), key=_plausibility, default=None)
        if (
            wrong
            and (wrong.link.support or _transposed(wrong))
            and all(outweighs(wrong.link, claim.link) for claim in right)
        ):
            yield wrong
        else:
            yield from (claim for claim in right if claim.link.support >= _CONFIRMS)

    def strength(self, claim: Claim) -> float:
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
        if _within_range(mention, slot) or _is_compared(claim):
            return 0.0
        if is_loosely_right(value, expected, wording, slot.fact.text) or self._worked_out(claim):
            return 0.0
        likeness = 0.15 if self.owner(value, slot) else resemblance(value, expected)
        if any(same(value, old) for old in slot.superseded):
            likeness = 0.3
        granted = link.nearby and _is_attribute(claim)
        if _is_part(claim) and not (granted and likeness > 0):
            likeness -= 0.6
        recalled = granted or cues.RECALLING.search(sentence.text)
        return (
            link.score
            + 0.25 * _transposed(claim)
            + likeness
            + 0.1 * bool(recalled)
            + 0.25 * _answers(claim)
            + self._distinctness(claim)
        )

    def _distinctness(self, claim: Claim) -> float:
        """A dose in milligrams needs less naming than a price, of which any conversation has many."""
        value, expected = claim.mention.value, claim.slot.current
        rare = value.kind not in ("money", "number", "date", "duration", "time", "weekday", "year")
        counted = value.kind == "number" and value.unit not in ("", "个")
        return 0.1 if value.kind == expected.kind and (rare or (counted and value.unit == expected.unit)) else 0.0

    def _said_of_something_else(self, claim: Claim) -> bool:
        """Whether the value was given for another thing, and that thing is named here again."""
        mention, fact = claim.mention, claim.slot.fact
        if claim.link.coverage >= 0.8 and _is_about_the_user(claim):
            return False
        for seen in self.sightings(mention.value):
            sentence = seen.mention.sentence
            if any(sentence.text == known.text for known in self.facts):
                continue
            if sentence in mention.prompt:
                return True
            own = [word for word in sentence.words if not word.keys & fact.keys and not word.names(seen.mention.value)]
            here = [word for word in mention.sentence.words if not word.names(mention.value)]
            around = [
                word
                for other in (mention.previous, *mention.prompt)
                if other and other is not sentence
                for word in other.words
            ]
            if any(word.keys & other.keys for word in own for other in here if mention.clause.holds(other)):
                return True
            if not claim.link.nearby and any(word.keys & other.keys for word in own for other in (*here, *around)):
                return True
        return False

    def _worked_out(self, claim: Claim) -> bool:
        slot, mention = claim.slot, claim.mention
        around = [other for other in (mention.sentence, mention.previous, *mention.prompt) if other]
        operands = [v for s in around for v in s.values if not v.weak or v.kind == "duration"]
        operands = [v for v in operands if not same(v, mention.value)][:_MOST_OPERANDS]
        wording = " ".join(
            [
                mention.sentence.part(mention.clause).replace(mention.value.text, ""),
                *(asked.text for asked in mention.prompt if asked.asks),
            ]
        )
        scaled = adds_cue(cues.SCALING, wording, slot.fact)
        if self.owner(mention.value, slot) and not cues.DERIVING.search(wording):
            return False
        known = [other.current for fact in self.facts for other in fact.slots]
        cued = scaled or cues.DERIVING.search(wording)
        operands += [other for other in known if cued or other.kind == "percent"][: _MOST_OPERANDS * 4]
        return is_derived(mention.value, slot.current, operands, scaled)


def _transposed(claim: Claim) -> bool:
    """478,200 for 487,200 is hardly chance, even where no word names the fact."""
    mark = scrambled(claim.mention.value)
    return mark is not None and mark == scrambled(claim.slot.current)


def _plausibility(claim: Claim) -> float:
    value = claim.mention.value
    if value.kind == "name":
        return _name_strength(claim, known=True)
    return claim.link.score + resemblance(value, claim.slot.current)


def outweighs(link: Link, other: Link) -> bool:
    return link.score + 0.3 * link.coverage > other.score + 0.3 * other.coverage + 0.1


def _is_about_the_user(claim: Claim) -> bool:
    return _answers(claim) or bool(cues.RECALLING.search(claim.mention.before))


def _is_compared(claim: Claim) -> bool:
    """In "22 tonnes is over the limit" the value is set against the fact, and is not given as the fact."""
    mention = claim.mention
    named = [word for word in mention.sentence.words_in(mention.clause) if any(map(word.likeness, claim.slot.words))]
    after = [word for word in named if word.start >= mention.value.end]
    return bool(after and cues.COMPARING.search(mention.sentence.text, mention.value.end, after[-1].start))


def _within_range(mention: Mention, slot: Slot) -> bool:
    """A single value inside the fact's range, or a range around the fact's single value, contradicts nothing."""
    if not _in_range(Mention(slot.value, slot.fact.sentence)):
        return _in_range(mention)
    ends = [other.current.amounts[0] for other in slot.fact.slots if other.value.kind == slot.value.kind]
    return not _in_range(mention) and min(ends) <= mention.value.amounts[0] <= max(ends)


def _in_range(mention: Mention) -> bool:
    value = mention.value
    joints = _RANGE.finditer(mention.sentence.text) if value.figure is not None else ()
    return any(joint.start() < value.end and value.start < joint.end() for joint in joints)


def _is_attribute(claim: Claim) -> bool:
    """ "The May 30 deadline" and "your budget of $500" are the fact itself, whatever is said about them."""
    mention = claim.mention
    following = next((word for word in mention.sentence.words if word.start >= mention.value.end), None)
    adjoins = following and following.start - mention.value.end <= 1 and following.keys & claim.slot.fact.keys
    return bool(cues.PRESUPPOSING.search(mention.before) and (adjoins or mention.before.endswith(" of ")))


def _is_part(claim: Claim) -> bool:
    mention, fact = claim.mention, claim.slot.fact
    wordings = [mention.sentence.part(mention.clause)]
    wordings += [question.text for question in mention.prompt if question.asks and not claim.link.nearby]
    return (
        (mention.value.kind != "date")
        and bool(re.match(" of (?:the|your|our|that|it)", mention.sentence.text[mention.value.end :]))
    ) or any(adds_cue(cue, wording, fact) for cue in (cues.DERIVING, cues.OFFSET) for wording in wordings)


def _answers(claim: Claim) -> bool:
    """Whether the user asked for the fact and nothing else, and this value opens the reply."""
    mention, fact = claim.mention, claim.slot.fact
    if (
        mention.previous
        or next(v for v in (*mention.sentence.values, *mention.sentence.names) if v.kind == mention.value.kind)
        != mention.value
    ):
        return False
    return any(
        question.asks
        and any(word.matches(asked) for word in claim.slot.words for asked in question.words)
        and not foreign_words(fact, question, question.whole)
        and not cues.ADVISING.search(question.text)
        for question in mention.prompt
    )


def _converted(found: Value, expected: Value) -> bool:
    return found.unit != expected.unit and found.amounts != expected.amounts


def _name_strength(claim: Claim, known: bool) -> float:
    """A name contradicts only from the very place of the right one, as any sentence may name someone else too."""
    slot, mention, link, _ = claim
    value, sentence, fact = mention.value, mention.sentence, slot.fact
    own_words = [word for word in sentence.words if value.start <= word.start < value.end]
    if link.coverage < 0.45 or value.text.casefold() in fact.text.casefold():
        return 0.0
    if None not in (value.figure, slot.value.figure) and value.figure != slot.value.figure:
        return 0.0
    answers = any(question.asks for question in mention.prompt)
    asked_about = any(same(value, name) for question in mention.prompt if question.asks for name in question.names)
    if asked_about and not cues.AGREEING.match(sentence.text):
        return 0.0
    # The longer the fact, the more other names can rightly stand beside its words.
    doubt = 0.0 if known else 0.06 * max(0, len(fact.words) - 5)
    if value.text.isascii():
        following = sentence.text[value.end :]
        if not known and (sentence.text.endswith(":") or (value.weak and not _AFTER_SUBJECT.match(following))):
            return 0.0
        located = _LOCATIVE.search(fact.text[: slot.value.start]) or re.search(
            r"venue|location|city|destination|region|address", fact.text
        )
        doubt += 0.5 if bool(_LOCATIVE.search(mention.before)) > bool(located) else 0.0
        if slot.value.weak and any(slot.value.text.lower() in other.text for other in (sentence, *mention.prompt)):
            return 0.0  # written in lower case here, so it was no name
        doubt += 0.0 if known else 0.25 * (value.weak + slot.value.weak)
        doubt += 0.25 if value.text.isupper() != slot.value.text.isupper() and not known else 0.0
    matched = [word for word in sentence.words if word.keys & fact.keys and word not in own_words]
    if matched:
        nearest = min(matched, key=lambda word: abs(word.start - value.start))
        between = Span(min(nearest.end, value.end), max(nearest.start, value.start))
        doubt += 0.2 * len(foreign_words(fact, sentence, between))
    elif not answers:
        return 0.0
    return link.score - doubt - 0.25 + 0.3 * link.coverage + 0.2 * known + 0.25 * _answers(claim)
