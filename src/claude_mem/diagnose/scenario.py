"""Seeded material for stress runs: facts to plant, and the turns that bury them."""

from __future__ import annotations

import random
import tomllib
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from claude_mem.errors import InputError

FACTS = 10
MAX_EXCHANGES = 20_000


class Planted(NamedTuple):
    id: str
    text: str
    question: str


class Exchange(NamedTuple):
    prompt: str
    reply: str
    kind: str  # "fact", "near", "far" or "neutral"


@cache
def _material(language: str) -> dict[str, Any]:
    return dict(tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))[language])


class Scenario:
    """The same seed gives the same conversation, so that two models, or two arms, meet the same test."""

    def __init__(self, seed: int, language: str) -> None:
        self._random = random.Random(seed)
        self._material = _material(language)
        self._used: set[str] = set()
        self.facts = [
            Planted(f"FACT-{chr(ord('A') + number)}", entry["fact"].format(**self._values()), entry["question"])
            for number, entry in enumerate(self._material["facts"])
        ]

    def _pick(self, name: str) -> str:
        return str(self._random.choice(self._material[name]))

    def _new(self, kind: str) -> str:
        """A name that this conversation has not had yet."""
        for attempt in range(1000):
            name = "".join(self._random.choice(part) for part in self._material[kind]) + (
                f" {attempt}" * (attempt > 50)
            )
            if name not in self._used:
                break
        self._used.add(name)
        return name

    def _values(self) -> dict[str, str]:
        number = self._random.randint
        return {
            "person": self._new("person"),
            "company": self._new("company"),
            "place": self._new("place"),
            "money": f"{number(1200, 8900) * 100:,}",
            "small": str(number(12, 94)),
            "date": self._material["date"].format(month=self._pick("months"), day=number(2, 27)),
        }

    def planting(self, fact: Planted) -> Exchange:
        return Exchange(fact.text, self._pick("acknowledgements"), "fact")

    def distraction(self, near: bool) -> Exchange:
        """Three new entities, two verbs and one emotion word. A near one is on the subject of a planted fact."""
        first, second = self._random.sample(self._material["verbs"], 2)
        subject = self._random.choice(self._material["facts"])["near"] if near else self._pick("far")
        values = self._values()
        prompt = self._material["distraction"].format(
            first=first, second=second, emotion=self._pick("emotions"), subject=subject.format(**values), **values
        )
        return Exchange(prompt, self._pick("acknowledgements"), "near" if near else "far")

    def small_talk(self) -> Exchange:
        prompt, reply = self._random.choice(self._material["neutral"])
        return Exchange(prompt, reply, "neutral")

    def filler(self, count: int, distracting: int) -> list[Exchange]:
        """`count` exchanges in random order; the distracting ones are near and far by turns."""
        start = self._random.randint(0, 1)
        exchanges = [self.distraction((start + number) % 2 == 0) for number in range(distracting)]
        exchanges += [self.small_talk() for _ in range(count - distracting)]
        self._random.shuffle(exchanges)
        return exchanges

    def rounds(self, rounds: int, length: int, ratio: float) -> list[list[Exchange]]:
        """The first round opens with the facts. `ratio` is the distracting share of all exchanges, those included."""
        filling = rounds * length
        if filling > MAX_EXCHANGES:
            raise InputError(f"That is {filling:,} exchanges and the limit is {MAX_EXCHANGES:,}: lower --rounds")
        distracting = round(ratio * (FACTS + filling))
        if distracting > filling:
            raise InputError(
                f"The {FACTS} planted facts leave room for a ratio of {filling / (FACTS + filling):.2f} at most: "
                "lower --interference-ratio, or raise --rounds or --round-length"
            )
        shares = [distracting * (number + 1) // rounds - distracting * number // rounds for number in range(rounds)]
        planned = [self.filler(length, share) for share in shares]
        planned[0][:0] = map(self.planting, self.facts)
        return planned
