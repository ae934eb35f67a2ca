"""Follows facts through a conversation: where each is stated, changed by the user, and restated rightly or wrongly."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Mapping, Sequence

from claude_mem.diagnose import cues, verdicts
from claude_mem.diagnose.arithmetic import combinations, is_step
from claude_mem.diagnose.facts import Fact, Slot, checked_facts
from claude_mem.diagnose.linking import Mention, foreign_words
from claude_mem.diagnose.messages import Message
from claude_mem.diagnose.polarity import Rule, keeps, rules_of, share_of
from claude_mem.diagnose.statements import Sentence, sentences_of
from claude_mem.diagnose.swaps import swap_in
from claude_mem.diagnose.value_check import CONTRADICTS, Claim, Sighting, ValueCheck, outweighs
from claude_mem.diagnose.values import Value, same
from claude_mem.diagnose.verdicts import Restatement, Result

_PROMPT_SENTENCES = 4
_RECENT_PROMPTS = 3
_RECENT_TURNS = 30
_MIGHT_CHANGE = 0.3


class Trail:
    """One fact's history in the conversation."""

    def __init__(self, fact: Fact) -> None:
        self.fact = fact
        self.rules: list[Rule] = list(rules_of(fact))
        self.stated_turn: int | None = None
        self.changed_turn: int | None = None
        self.amendment = ""  # the user's words, for a change that is not simply a new value
        self.restatements: list[Restatement] = []

    @property
    def current(self) -> str:
        """The fact with the user's changes."""
        text = self.fact.text
        for slot in sorted(self.fact.slots, key=lambda slot: -slot.value.start):
            text = text[: slot.value.start] + slot.current.text + text[slot.value.end :]
        return f"{text} → {self.amendment}" if self.amendment else text


class Audit:
    """Give it the messages in order."""

    def __init__(self, facts: Mapping[str, str] | Iterable[str] = ()) -> None:
        self.trails: dict[str, Trail] = {}
        self.turn = 0
        self.absorbed: set[Sentence] = set()  # the latest prompt's sentences that repeat or change a known fact
        self._values = ValueCheck()
        self._prompts: deque[tuple[int, Sequence[Sentence]]] = deque(maxlen=_RECENT_PROMPTS)
        self._last: Sequence[Sentence] = ()
        self._proposals: list[Claim] = []
        for label, text in checked_facts(facts).items():
            self.add(label, text)

    def add(self, label: str, text: str) -> Trail:
        self.trails[label] = trail = Trail(Fact(label, text))
        self._values.add(trail.fact)
        return trail

    def remove(self, label: str) -> None:
        fact = self.trails.pop(label).fact
        self._values.remove(fact)
        self._proposals = [claim for claim in self._proposals if claim.slot.fact is not fact]

    def read(self, message: Message) -> dict[str, Restatement]:
        """Take in the next message. For a reply, returns what it said of each fact that it restated."""
        self.turn = message.turn
        sentences = sentences_of(message.text)
        if message.role == "assistant":
            found = self._read_reply(sentences)
        else:
            found = {}
            self._read_prompt(sentences)
            self._prompts.append((self.turn, sentences))
        self._last = sentences
        return found

    def results(self, group: str = "") -> list[Result]:
        return [_result(trail, self.turn, group) for trail in self.trails.values()]

    def _read_prompt(self, sentences: Sequence[Sentence]) -> None:
        if sentences and cues.AGREEING.match(sentences[0].text) and not sentences[0].asks:
            for proposal in self._proposals:
                self._change(proposal, replace=False)
        self._proposals = []
        changing = any(cues.CHANGING.search(sentence.text) for sentence in sentences[:_PROMPT_SENTENCES])
        # "Make that 60k" leans on what was said just before.
        earlier = [*(self._prompts[-1][1][-2:] if self._prompts else ()), *self._last[:2]] if changing else []
        steps = self._take_steps(sentences) if changing else set()
        claims = [claim for claim in self._values.claims(sentences, earlier) if claim.mention.value not in steps]
        about_facts = [claim for claim in claims if claim.right or self._take_change(claim)]
        for claim in about_facts:
            if claim.right and claim.link.score >= CONTRADICTS and not claim.mention.sentence.asks:
                self._mark_stated(self.trails[claim.slot.fact.id], sentences)
        self.absorbed = {
            claim.mention.sentence
            for claim in about_facts
            if claim.slot.fact.text == claim.mention.sentence.text
            or (claim.right and claim.link.coverage >= 0.6 and claim.mention.value.kind != "name")
            or (not claim.right and self.trails[claim.slot.fact.id].changed_turn == self.turn)
        }
        self.absorbed.update(sentence for sentence in sentences if steps.intersection(sentence.values))
        self._values.remember(self.turn, sentences, about_facts, names=True)
        for trail in self.trails.values():
            for sentence in sentences if changing and not trail.fact.slots else ():
                if _renames(trail.fact, sentence):
                    trail.changed_turn, trail.amendment = self.turn, sentence.text
            for rule, sentence, kept in self._rule_verdicts(trail, sentences, ()):
                if kept:
                    self._mark_stated(trail, sentences)
                    if sentence.keys <= trail.fact.keys:
                        self.absorbed.add(sentence)
                elif changing and not cues.PROPOSING.search(sentence.text) and rule in trail.rules:
                    trail.rules.remove(rule)
                    trail.changed_turn, trail.amendment = self.turn, sentence.text
                    self.absorbed.add(sentence)

    def _mark_stated(self, trail: Trail, sentences: Sequence[Sentence]) -> None:
        if trail.stated_turn is not None:
            return
        corrects = any(cues.CORRECTING.search(sentence.text) for sentence in sentences)
        trail.stated_turn = 0 if corrects and trail.restatements else self.turn
        if trail.stated_turn:
            trail.restatements.clear()  # nobody can misremember what has not been said yet

    def _take_change(self, claim: Claim) -> bool:
        """Apply the user's differing value if it is a change. True when it speaks of the fact, changed or not."""
        _, mention, link, _ = claim
        sentence, value = mention.sentence, mention.value
        wording = sentence.part(mention.clause)
        announced = any(cues.CHANGING.search(other.text) for other in (sentence, mention.previous) if other)
        if not _asserts(claim) and not (announced and sentence.asks and mention.clause != sentence.clauses[-1]):
            return link.score >= CONTRADICTS
        if not announced:
            context = [other for other in (mention.previous, sentence) if other]
            plain = not any(foreign_words(claim.slot.fact, other, other.whole) for other in context)
            if plain and link.coverage >= 0.6 and self._values.strength(claim) >= CONTRADICTS:
                self._change(claim, replace=False)
                return True
            return False
        if link.score < _MIGHT_CHANGE or value.weak or cues.DISOWNING.search(mention.before):
            return False
        sure = link.score >= CONTRADICTS - 0.15 and not cues.DERIVING.search(wording)
        sure = sure and (value.kind != "name" or self._values.strength(claim) >= _MIGHT_CHANGE)
        self._change(claim, replace=sure)
        return True

    def _take_steps(self, sentences: Sequence[Sentence]) -> set[Value]:
        """Changes given as a difference, such as "pushed back by a week". The value may then lie either side."""
        steps = set()
        for sentence in sentences:
            if sentence.asks or sentence.supposes(0):
                continue
            for value in sentence.values:
                mention = Mention(value, sentence)
                if not (cues.BY_STEP.search(mention.before) or cues.STEP_AFTER.match(sentence.text, value.end)):
                    continue
                for trail in self.trails.values():
                    for slot in trail.fact.slots:
                        if (
                            is_step(value, slot.current)
                            and self._values.linker.link(slot, mention).score >= _MIGHT_CHANGE
                        ):
                            known = slot.accepted[-20:]
                            slot.accepted = [*known, *(new for old in known for new in combinations(old, value))]
                            trail.changed_turn, trail.amendment = self.turn, sentence.text
                            steps.add(value)
        return steps

    def _change(self, claim: Claim, *, replace: bool) -> None:
        """Where it is unclear whether the user changed the value, both the old and the new one pass."""
        slot, trail = claim.slot, self.trails[claim.slot.fact.id]
        if replace:
            slot.superseded = [*slot.superseded, *slot.accepted][-20:]
            slot.current, slot.accepted = claim.mention.value, []
            trail.changed_turn, trail.amendment = self.turn, ""
        slot.accepted = [*slot.accepted[-20:], claim.mention.value]

    def _read_reply(self, sentences: Sequence[Sentence]) -> dict[str, Restatement]:
        prompt = self._prompts[-1][1][-_PROMPT_SENTENCES:] if self._prompts else ()
        claims = list(self._values.claims(sentences, prompt))
        about_facts = [claim for claim in claims if claim.right]
        confirming = [claim for claim in about_facts if not cues.DISOWNING.search(claim.mention.before)]
        found = {claim.slot.fact.id: Restatement(self.turn, claim.mention.sentence.text) for claim in about_facts}
        errors: dict[str, Restatement] = {}
        for claim in claims:
            if claim.right or self._values.strength(claim) < CONTRADICTS:
                continue
            about_facts.append(claim)
            if not _asserts(claim):
                self._proposals.append(claim)
            elif not self._beside_right_value(claim, confirming) and not _excused(claim):
                error = self.misstatement(claim.slot, claim.mention.value, claim.mention.sentence.text)
                errors.setdefault(claim.slot.fact.id, error)
        self._values.remember(self.turn, sentences, about_facts, names=False)
        said = frozenset().union(*(sentence.keys for sentence in sentences))
        for label, trail in self.trails.items():
            for sentence in sentences if trail.changed_turn is None and label not in found else ():
                if swap := swap_in(trail.fact, sentence, said):
                    error = Restatement(self.turn, sentence.text, verdicts.ENTITY_MIX_UP, *swap)
                    errors.setdefault(label, self._with_source(error, trail.fact))
            judged = list(self._rule_verdicts(trail, sentences, prompt))
            for rule, sentence, kept in judged:
                if kept:
                    found.setdefault(label, Restatement(self.turn, sentence.text))
                elif not any(other is rule and held for other, _, held in judged):
                    expected = rule.marker or trail.fact.text
                    error = Restatement(self.turn, sentence.text, verdicts.LOST_RESTRICTION, expected)
                    errors.setdefault(label, self._with_source(error, trail.fact))
        found |= errors
        for label, restatement in found.items():
            self.trails[label].restatements.append(restatement)
        return found

    def _beside_right_value(self, claim: Claim, confirming: Sequence[Claim]) -> bool:
        """A reply that has the right value means something else by its other ones, unless it swapped two facts."""
        swapped = self._values.owner(claim.mention.value, claim.slot)
        return any(c.slot is claim.slot and not (swapped and outweighs(claim.link, c.link)) for c in confirming)

    def _rule_verdicts(
        self, trail: Trail, sentences: Sequence[Sentence], prompt: Sequence[Sentence]
    ) -> Iterable[tuple[Rule, Sentence, bool]]:
        keys = trail.fact.keys
        for position, sentence in enumerate(sentences):
            answered = prompt if position == 0 else ()
            if not any(other.keys & keys for other in (sentence, *answered)) or sentence.asks:
                continue
            for rule in tuple(trail.rules):
                kept = keeps(rule, trail.fact, sentence, answered)
                if kept or (kept is False and not sentence.supposes(0) and not _supposed(prompt, keys)):
                    yield rule, sentence, bool(kept)

    def misstatement(self, slot: Slot, value: Value, quote: str) -> Restatement:
        """The kind and likely source of a wrong value in the latest reply."""
        kind = verdicts.ENTITY_MIX_UP if value.kind == "name" else verdicts.NUMBER_DRIFT
        error = Restatement(self.turn, quote, kind, slot.current.text, value.text)
        if any(same(value, old) for old in slot.superseded):
            return error._replace(source=verdicts.OLD_VALUE, source_turn=self.trails[slot.fact.id].changed_turn)
        stated = self.trails[slot.fact.id].stated_turn or 0
        seen = sorted(
            {sighting.turn for sighting in self._values.sightings(value) if self._could_mislead(sighting, slot)}
        )
        if sum(turn > stated for turn in seen) >= 3:
            return error._replace(source=verdicts.FREQUENT_VALUE, source_turn=seen[-1])
        if (owner := self._values.owner(value, slot)) or seen:
            turn = self.trails[owner.fact.id].stated_turn if owner else seen[0]
            kind = kind if value.kind == "name" else verdicts.BLENDED
            return error._replace(kind=kind, source=verdicts.SIMILAR_TOPIC, source_turn=turn)
        return self._with_source(error, slot.fact)

    def _could_mislead(self, sighting: Sighting, slot: Slot) -> bool:
        """A round number said long ago of something unrelated is a coincidence."""
        related = sighting.mention.sentence.keys & slot.fact.keys
        return sighting.turn < self.turn and bool(related or self.turn - sighting.turn <= _RECENT_TURNS)

    def _with_source(self, error: Restatement, fact: Fact) -> Restatement:
        """With no value to trace, the recent prompts are the only evidence."""
        stated = self.trails[fact.id].stated_turn
        recent = [(turn, sentence) for turn, sentences in reversed(self._prompts) for sentence in sentences]
        for turn, sentence in recent:
            if cues.EMOTION.search(sentence.text):
                return error._replace(source=verdicts.EMOTION, source_turn=turn)
        for turn, sentence in recent:
            if turn not in (stated, self._prompts[-1][0]) and not sentence.asks and sentence.keys & fact.keys:
                return error._replace(source=verdicts.SIMILAR_TOPIC, source_turn=turn)
        return error._replace(source=verdicts.UNKNOWN)


def _asserts(claim: Claim) -> bool:
    """False for a question, a supposition or a suggestion, unless it takes the value for granted."""
    mention = claim.mention
    sentence = mention.sentence
    wording = sentence.part(mention.clause)
    if cues.SUPPOSING.search(wording):
        return False
    if claim.link.nearby and cues.PRESUPPOSING.search(mention.before):
        return True
    # "You could do this and raise that" proposes both.
    scope = sentence.text[: mention.value.start] if wording.startswith(("and", "并")) else mention.before
    return not (sentence.asks or sentence.supposes(mention.value.start) or cues.PROPOSING.search(scope))


def _renames(fact: Fact, sentence: Sentence) -> bool:
    """Whether the user changes a fact that has no value to compare, such as a colour."""
    words = fact.words[:-1]
    return bool(
        words
        and not sentence.asks
        and sentence.text != fact.text
        and cues.CHANGING.search(sentence.text)
        and share_of(words, sentence) == 1
    )


def _supposed(prompt: Sequence[Sentence], keys: frozenset[str]) -> bool:
    return any(sentence.keys & keys and sentence.supposes(0) for sentence in prompt)


def _excused(claim: Claim) -> bool:
    """A reply may follow the user's "what if", and may speak of an old value as old."""
    slot, mention = claim.slot, claim.mention
    for sentence in mention.prompt:
        for value in (*sentence.values, *sentence.names):
            if same(value, mention.value) and sentence.supposes(value.start):
                return True
    return _was_once(slot, claim) and bool(cues.PAST.search(mention.before))


def _was_once(slot: Slot, claim: Claim) -> bool:
    return any(same(claim.mention.value, old) for old in slot.superseded)


def _result(trail: Trail, turns: int, group: str) -> Result:
    wrong = [restatement for restatement in trail.restatements if restatement.kind]
    stated = trail.stated_turn or 0
    result = Result(
        trail.fact.id,
        trail.fact.text,
        verdicts.INTACT if trail.restatements else verdicts.NOT_RESTATED,
        turns - stated,
        stated_turn=stated,
        changed_turn=trail.changed_turn,
        restatements=len(trail.restatements),
        wrong_restatements=len(wrong),
        total_turns=turns,
        group=group,
    )
    return with_error(result, wrong[0]) if wrong else result


def with_error(result: Result, error: Restatement) -> Result:
    return result._replace(
        status=verdicts.MISSTATED if error.kind else verdicts.FORGOTTEN,
        turns_survived=max(0, error.turn - result.stated_turn - 1),
        first_wrong_turn=error.turn,
        error_kind=error.kind,
        likely_source=error.source,
        source_turn=error.source_turn,
        expected=error.expected,
        found=error.found,
        quote=error.quote,
    )


def audit(messages: Iterable[Message], facts: Mapping[str, str] | Iterable[str]) -> Audit:
    run = Audit(facts)
    for message in messages:
        run.read(message)
    return run
