"""Classes a block, in English or Chinese, by its own wording first and by the heading above it second."""

from __future__ import annotations

import re

from claude_mem.anchors.blocks import Block

WEIGHTS = {"definition": 1.0, "example": 0.8, "warning": 0.6, "error_codes": 0.4, "background": 0.2}
OPENING = 240  # characters in which a block says what it is

_NAMES = {
    "error_codes": (
        r"(?:error|status|exit|return|response|fault) codes?",
        "错误代?码|状态码|返回码|异常码|故障代?码|退出码",
    ),
    "definition": (
        r"definitions?|glossary|terminology|(?:key|defined) (?:terms|concepts)",
        "定义|术语|名词解释|基本概念",
    ),
    "example": (r"examples?|samples?", "示例|例子|范例|样例|举例|案例"),
    "warning": (r"warnings?|cautions?|danger|pitfalls?|caveats?|gotchas?", "警告|注意|警示|危险|陷阱|禁止"),
}
_HEADINGS = {kind: re.compile(rf"\b(?:{en})\b|(?<!自)(?:{zh})", re.IGNORECASE) for kind, (en, zh) in _NAMES.items()}
_ALSO = {"warning": "|important|attention|note|notice|注意事项|重要|重要提示"}
_LABELS = {
    kind: re.compile(rf"(?:{en}|{zh}{_ALSO.get(kind, '')})(?: ?\d+)?[*_ ]*(?:[:：!！\]】\n，]|\Z)", re.IGNORECASE)
    for kind, (en, zh) in _NAMES.items()
}
_DECORATION = re.compile(r"^[\W_]+")
_FIRST_SENTENCE = re.compile(r"[.!?]\s|[。！？]")
_EXAMPLE = re.compile(r"for (?:example|instance)|e\.g\.|here is an example|例如|比如|举个例子|举例来说", re.IGNORECASE)
_WARNING = re.compile(
    r"^(?:never|do not|don't|beware|be careful|avoid)\b|\b(?:must not|must never|is forbidden|is prohibited)\b"
    r"|^(?:请注意|不要|避免|小心|务必)|切勿|严禁|请勿|禁止|不得(?!不)|千万不",
    re.IGNORECASE,
)
_DEFINITION = re.compile(
    r"^[^,;]{1,80}?\b(?:(?:is|are) defined as|refers? to|stands for|denotes)\b|\bwe define\b"
    r"|^(?!(?:this|that|it|which)\b)(?:\S+ ){1,5}means\b|^[^，。]{1,40}?(?:是指|指的是|定义为|是一种)|^所谓",
    re.IGNORECASE,
)
_TERM_IS = re.compile(r"(?:An? |The )?([^,.:;\n]{1,60}?)(?: (?:is|are) (?:an?|the) | ?是)")
_SET_OFF = re.compile(r"\*\*[^*]+\*\*|`[^`]+`|[\"“「][^\"”」]+[\"”」]")
_TERM_LINE = re.compile(r"\*\*[^*\n]{1,40}(?:\*\* ?[:：]|[:：]\*\*) *\S")
_CODE_ROW = re.compile(
    r"^[ \t|*`+-]*+(?:(?:HTTP )?[45]\d\d|(?:E|ERR|ERROR)[-_]?\d{2,6}|ERR(?:OR)?_[A-Z_]{2,40})[*`]*[ \t]*[|:：–—-]",
    re.MULTILINE,
)
_NAMES_A_CODE = re.compile(
    rf"(?:{'|'.join(_NAMES['error_codes'])}|^error)[ :：`*]{{0,4}}[A-Z_-]{{0,8}}\d", re.IGNORECASE
)
_LEADS_IN = re.compile(r"(?:[:：]|example,|例如，?|如下。?)[*_]*\Z", re.IGNORECASE)


def heading_kind(title: str) -> str | None:
    return next((kind for kind, pattern in _HEADINGS.items() if pattern.search(title)), None)


def leads_in(block: Block) -> bool:
    """Whether a paragraph only introduces the next block, and so belongs with it."""
    text = block.source.strip()
    return block.form == "prose" and len(text) <= OPENING and bool(_LEADS_IN.search(text))


def classify(block: Block, heading: str = "") -> str:
    return own_kind(block, heading) or heading_kind(heading) or "background"


def own_kind(block: Block, heading: str) -> str | None:
    """The kind that the block shows by itself."""
    if block.form in ("fence", "indented"):
        return "example"
    raw = block.source.lstrip()[:OPENING]
    opening = _DECORATION.sub("", raw)
    if labelled := next((kind for kind, label in _LABELS.items() if label.match(opening)), None):
        return labelled
    if _lists_codes(block, opening):
        return "error_codes"
    if any(part.form == "fence" for part in block.parts) or _EXAMPLE.match(opening):
        return "example"
    if block.form == "table":
        return heading_kind(opening.partition("|")[0])
    sentence = _FIRST_SENTENCE.split(opening, maxsplit=1)[0]
    if raw.lstrip("> ").startswith(("⚠", "❗")) or _WARNING.search(sentence):
        return "warning"
    if _DEFINITION.search(sentence) or _TERM_LINE.match(raw) or _defines_its_subject(raw, heading):
        return "definition"
    return None


def _lists_codes(block: Block, opening: str) -> bool:
    if block.form == "table" and _HEADINGS["error_codes"].search(opening.partition("\n")[0]):
        return True
    rows = _CODE_ROW.findall(block.source[:2000])
    return len(rows) >= 2 or any("E" in row for row in rows) or bool(_NAMES_A_CODE.search(opening))


def _defines_its_subject(raw: str, heading: str) -> bool:
    """ "X is a ..." defines X only when X is set off as a term or is what the section is about."""
    found = _TERM_IS.match(raw)
    if not found:
        return False
    term = found[1].strip().casefold()
    return bool(_SET_OFF.fullmatch(term)) or (term in heading.casefold() and len(term) * 2 > len(heading))
