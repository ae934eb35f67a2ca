"""Follows the user's own changes to the facts, which are no errors."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from claude_mem.diagnose import cues
from claude_mem.diagnose.arithmetic import combinations, is_step
from claude_mem.diagnose.claims import (
    Claim,
    asserts,
)
from claude_mem.diagnose.facts import Fact
from claude_mem.diagnose.linking import Linker, Mention, foreign_words
from claude_mem.diagnose.polarity import share_of
from claude_mem.diagnose.statements import Sentence, Span
from claude_mem.diagnose.trail import Trail
from claude_mem.diagnose.value_check import CONTRADICTS, ValueCheck
from claude_mem.diagnose.values import Value

_MIGHT_CHANGE = 0.3
_SURELY_CHANGES = 0.4
_VALUES_KEPT = 20


def accept(trail: Trail, claim: Claim, turn: int, *, replace: bool) -> None:
    """Where it is unclear whether the user changed the value, both the old and the new one pass."""
    slot = claim.slot
    if replace:
        slot.superseded = [*slot.superseded, *slot.accepted][-_VALUES_KEPT:]
        slot.current, slot.accepted = claim.mention.value, []
        trail.amend(turn, "")
    slot.accepted = [*slot.accepted[-_VALUES_KEPT:], claim.mention.value]


def take_value(trail: Trail, claim: Claim, turn: int, values: ValueCheck) -> bool:
    """Apply the user's differing value if it is a change. True when it speaks of the fact, changed or not."""
    _, mention, link, _ = claim
    sentence, value = mention.sentence, mention.value
    context = [other for other in (mention.previous, sentence) if other]
    announced = any(cues.CHANGING.search(other.text) for other in context)
    # "The budget is now 60k, so what can we afford?" tells before it asks.
    if not asserts(claim) and not (announced and sentence.asks and mention.clause != sentence.clauses[-1]):
        return link.score >= CONTRADICTS
    if not announced:
        plain = not any(foreign_words(trail.fact, other, other.whole) for other in context)
        if restated := plain and link.coverage >= 0.6 and values.strength(claim) >= CONTRADICTS:
            accept(trail, claim, turn, replace=False)
        return restated
    own_subject = foreign_words(trail.fact, sentence, Span(mention.clause.start, value.start))
    if link.score < _MIGHT_CHANGE or value.weak or mention.disowned or (own_subject and not link.nearby):
        return False
    named = link.score >= _SURELY_CHANGES or (link.nearby and not link.doubt)
    whole = not cues.DERIVING.search(sentence.part(mention.clause))
    accept(
        trail,
        claim,
        turn,
        replace=named and whole and (value.kind != "name" or values.strength(claim) >= _MIGHT_CHANGE),
    )
    return True


def take_steps(trails: Sequence[Trail], sentence: Sentence, turn: int, linker: Linker) -> Iterator[Value]:
    """Apply changes given as a difference, such as "pushed back by a week". The value may then lie either side."""
    for value in sentence.values:
        mention = Mention(value, sentence)
        stepping = cues.BY_STEP.search(mention.before) or cues.STEP_AFTER.match(sentence.text, value.end)
        if not stepping or sentence.asks or sentence.supposes(0):
            continue
        for trail, slot in ((one, slot) for one in trails for slot in one.fact.slots):
            if is_step(value, slot.current) and linker.link(slot, mention).score >= _MIGHT_CHANGE:
                known = slot.accepted[-_VALUES_KEPT:]
                slot.accepted = [*known, *(new for old in known for new in combinations(old, value))]
                trail.amend(turn, sentence.text)
                yield value


def renames(fact: Fact, sentence: Sentence) -> bool:
    """Whether the user changes a fact that has no value to compare, such as a colour."""
    subject = fact.words[:-1]
    if fact.slots or not subject or fact.keys.isdisjoint(sentence.keys) or sentence.asks or sentence.text == fact.text:
        return False
    return bool(cues.CHANGING.search(sentence.text)) and share_of(subject, sentence) == 1
