"""Reads a goal out of a prompt, and a summary or next step out of a reply, for the hand-off.

It uses no regular expression: compiling those of the detector would take the whole of the session-start hook's time.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator

REQUEST, QUESTION, NUDGE, STATEMENT = "request", "question", "nudge", "statement"

_READ_CHARACTERS = 4000
_MARKS = str.maketrans(dict.fromkeys(',.!?:;()"`，。！？：；、～~（）', " ") | {"’": "'"})


def _listed(words: str) -> tuple[str, ...]:
    return tuple(words.split())


_FILLERS = _listed("""
ok okay yes yeah yep no nope oh so and but also then now please pls just first next hey hi claude great good nice cool
fine thanks sure well hmm actually alright right finally
""")
# A prompt made only of these steers the work and names none.
_NUDGES = _listed("""
commit commits push amend continue go ahead on proceed do it this that them all the these changes a b c 1 2 3 4 option
try again retry resume keep going done thank you excellent perfect work works working looks lgtm git clear exit stop
wait ship let's can me to with for sounds is --amend --auto one both y n hello of in batch
""")
_VERBS = _listed("""
add analyze analyse build bump change check clean compare configure convert create debug delete deploy design document
draft drop enable disable explain extract figure find finish fix focus generate get give handle help implement improve
install integrate investigate list look make merge migrate move open optimize optimise plan port prepare print profile
publish put read rebase rebuild redo refactor regenerate release remove rename replace reply reproduce research
resolve restore revert review rewrite rework run set show simplify speed split start summarize summarise support
switch test tidy translate try turn update upgrade verify wire work write
""")
_TROUBLES = _listed("""
error errors fail fails failed failing failure bug bugs broken breaks crash crashes doesn't isn't didn't wrong missing
lost warning hangs slow flaky feedback
""")
_ASKING = _listed("""
what why how where which who when is are does did should would can could
""")
_REQUESTS = (
    *(" can you ", " could you ", " can we ", " could we ", " we could ", " let's ", " lets ", " please ", " i want "),
    *(" i'd like ", " i would like ", " i need ", " we need to ", " should ", " help me ", " working on ", " goal "),
    *(" i don't see ", " i'm getting ", " not working ", " new feature ", " need to ", " the task is "),
)
_CHINESE_REQUESTS = _listed("""
帮 幫 请 請 把 给 給 修 加 改 写 寫 实现 實現 實作 重构 重構 优化 優化 删 刪 迁移 升级 排查 检查 檢查 一下
看看 做 生成 创建 建立 更新 整理 完成 调试 接入 跑 报错 報錯 失败 失敗 出错 不对 不工作 崩溃 没了 沒了 问题
我想 需要 继续
""")
_CHINESE_NUDGES = _listed("""
好的 好 可以 行 嗯 对 對 是的 继续 繼續 提交 推送 代码 一下 谢谢 謝謝 没问题 有了 修正 修复 修復 开始 试试 再
请 帮我 吧 了 啊 并
""")
_CHINESE_QUESTIONS = ("吗", "嗎", "什么", "什麼", "怎么", "怎麼", "如何", "是不是", "有没有", "哪")
# Rules and facts are memories: they can be corrected later, and a hand-off would go on repeating the old value.
_LASTING = (
    *(" remember ", " from now on ", " going forward ", " keep in mind ", " don't forget ", " i prefer ", " we use "),
    *(" we always ", " we never ", " please always ", " please never ", " should always ", " should never "),
    *("记住", "記住", "记一下", "以后", "以後都", "今后", "一律", "永远", "我们用", "改用", "我喜欢", "别忘了"),
)
# A permission given for one task never carries over.
_PERMISSIONS = (
    *(" i allow ", " you may ", " allowed to ", " permission to ", " my permission ", " feel free ", " i authori"),
    *(" you can ", " ok to ", " okay to ", " fine to ", " without asking ", " no need to ask ", " this once "),
    *(" go ahead and force", "允许你", "允許你", "你可以", "授权你", "不用问", "不用确认", "这次可以", "可以直接"),
)
_ROUTINE_COMMANDS = ("commit", "push", "clear", "compact", "exit", "model", "remember", "memory")
_FOREIGN_OPENINGS = (
    *("    ", "\t", ">", "$ ", "❯", "➜", "{", "}", "[", "<", "|", "#", "//", "at ", "Traceback", 'File "', "diff "),
    *("Error:", "error:", "ERROR", "npm ", "From:", "Subject:", "Dear ", "Operation stopped by hook"),
)
_NEXT_STEPS = (
    *("next step", "next:", "next,", "next i", "next we", "next up", "remaining", "still to do", "still need", "todo"),
    *("what's left", "left to do", "下一步", "接下来", "接下來", "后续", "後續", "还需要", "还剩", "剩下", "待办"),
)
_OFFERS = ("want me to", "should i ", "shall i ", "would you like", "do you want", "ready to", "ready for", "try ")
_CHINESE_OFFERS = ("要我", "需要我", "要不要", "是否需要")
_ANNOUNCEMENTS = ("let me", "now let me", "now i have", "here's", "here is", "summary", "good point", "changes made")
_CHEERS = ("perfect", "excellent", "great", "done", "you're welcome", "all done", "summary", "完成", "好的", "好了")


def read_prompt(prompt: str, remembered: Collection[str] = ()) -> tuple[str, str]:
    """The kind of a prompt and the sentences that state its goal. `remembered` are quotes that became memories."""
    said = _sentences(" \n".join(_typed_lines(prompt)))
    if said and said[0].startswith("/") and "/" not in (name := said[0].split()[0][1:]):
        return (NUDGE, "") if any(word in name for word in _ROUTINE_COMMANDS) else (REQUEST, " ".join(said))
    kept = [sentence for sentence in said if not _is_set_aside(sentence, remembered)]
    kinds = [_kind(sentence) for sentence in kept]
    goal = _joined([sentence for sentence, kind in zip(kept, kinds, strict=True) if kind != NUDGE]).rstrip(":： ")
    for kind in (REQUEST, QUESTION):
        if kind in kinds:
            return kind, goal
    return STATEMENT if goal or len(kept) < len(said) else NUDGE, goal


def _typed_lines(prompt: str) -> Iterator[str]:
    """The opening of a prompt, up to where pasted text seems to begin."""
    outside = [part.partition("</pasted_content")[2].partition(">")[2] for part in prompt.split("<pasted_content")[1:]]
    text = "\n".join([prompt.partition("<pasted_content")[0], *outside]).strip()
    long = len(text) > 600
    text = text[:_READ_CHARACTERS]
    while text.startswith("[Image #"):
        text = text.partition("]")[2].lstrip()
    for line in filter(str.strip, "\n".join(text.split("```")[::2]).splitlines()):
        if line.startswith(_FOREIGN_OPENINGS):
            return
        typed, shell_prompt, _ = line.partition(" $ ")
        yield typed.rstrip().rpartition(" ")[0] if shell_prompt else line
        if long or shell_prompt or line.rstrip().endswith((":", "：")):
            return


def _sentences(text: str) -> list[str]:
    for end in (". ", "? ", "! ", "。", "？", "！"):
        text = text.replace(end, end + "\n")
    return [" ".join(line.split()) for line in text.replace("e.g. \n", "e.g. ").splitlines() if line.strip()]


def _joined(sentences: list[str]) -> str:
    return "".join(sentence + ("" if sentence[-1] in "。？！" else " ") for sentence in sentences).strip()


def _words(sentence: str) -> list[str]:
    words = sentence.lower().translate(_MARKS).split()
    return words[next((place for place, word in enumerate(words) if word not in _FILLERS), len(words)) :]


def _is_set_aside(sentence: str, remembered: Collection[str]) -> bool:
    spaced = f" {' '.join(sentence.lower().translate(_MARKS).split())} "
    if any(phrase in spaced for phrase in _LASTING + _PERMISSIONS) or _words(sentence)[:1] in (["always"], ["never"]):
        return True
    return any(sentence in quote or quote in sentence for quote in remembered)


def _kind(sentence: str) -> str:
    words = _words(sentence)
    rest = "".join(word for word in words if word not in _NUDGES and word not in _FILLERS)
    chinese = not rest.isascii()
    for nudge in _CHINESE_NUDGES if chinese else ():
        rest = rest.replace(nudge, "")
    if not any(map(str.isalnum, rest)):
        return NUDGE
    asks = words[0] in _ASKING or words[:2] in (["do", "i"], ["do", "we"], ["do", "you"])
    asks = asks or sentence.endswith(("?", "？")) or any(word in sentence for word in _CHINESE_QUESTIONS)
    spaced = f" {sentence.lower().translate(_MARKS)} "
    if words[0] in _VERBS or any(phrase in spaced for phrase in (_REQUESTS[:5] if asks else _REQUESTS)):
        return REQUEST
    if asks:
        return REQUEST if "帮" in sentence or "幫" in sentence else QUESTION
    openers = (word for clause in sentence.split(", ")[1:] for word in _words(clause)[:1])
    if any(word in _TROUBLES for word in words) or any(word in _VERBS for word in openers):
        return REQUEST
    return REQUEST if chinese and any(word in sentence for word in _CHINESE_REQUESTS) else STATEMENT


def _only_introduces(text: str) -> bool:
    last = text.rstrip().rpartition("\n")[2]
    return last.endswith((":", "：")) and ". " not in last and "。" not in last


def _without_links(line: str) -> str:
    pieces = line.split("](")
    for place in range(len(pieces) - 1):
        pieces[place] = "".join(pieces[place].rsplit("[", 1))
        pieces[place + 1] = pieces[place + 1].partition(")")[2]
    return "".join(pieces)


def _prose(reply: str) -> list[str]:
    """The lines of a reply without code, tables and Markdown marks. A heading ends in a colon."""
    lines = []
    parts = reply.split("```")[::2]
    # A line that only introduces code says nothing without it.
    parts[:-1] = [part.rstrip().rpartition("\n")[0] if _only_introduces(part) else part for part in parts[:-1]]
    for line in "\n".join(parts).splitlines():
        plain = _without_links(line).replace("**", "").strip().lstrip("#>-*•✅✓✔🎉🎯🚀 ").rstrip("🎉🚀✨ ")
        number, dot, rest = plain.partition(". ")
        plain = rest if dot and number.isdigit() else plain
        if any(map(str.isalnum, plain)) and not plain.startswith("|"):
            lines.append(plain.rstrip(":：") + ":" if line.startswith("#") else plain)
    return lines


def summary_of(reply: str) -> str:
    """How a reply opens, without cheering, questions and plans."""
    kept: list[str] = []
    for line in _prose(reply[:_READ_CHARACTERS])[:12]:
        for sentence in _sentences(line):
            lowered = sentence.lower()
            if lowered.startswith(_NEXT_STEPS):
                return _joined(kept).rstrip(";:")
            announces = lowered.startswith(_ANNOUNCEMENTS) or (sentence.endswith(":") and sentence.istitle())
            if not (announces or lowered.rstrip(".!！。:") in _CHEERS or sentence.endswith(("?", "？"))):
                kept.append(sentence if sentence[-1] in ".!:;。！：；" else sentence + ";")
    return _joined(kept).rstrip(";:")


def next_step_in(reply: str) -> str:
    """What a reply names as still to do."""
    lines = _prose(reply)[-30:]
    for number, line in reversed(list(enumerate(lines))):
        said = _sentences(line)
        for place, sentence in enumerate(said):
            if sentence.lower().removeprefix("the ").startswith(_NEXT_STEPS):
                if sentence.endswith((":", "：")):
                    return "; ".join(item.rstrip(".。:") for item in lines[number + 1 : number + 4])
                step = _joined(said[place:])
                heading, colon, rest = step.replace("：", ": ", 1).partition(": ")
                return rest if colon and len(heading) < 12 else step
    return ""


def offer_in(reply: str) -> str:
    """What a reply offers or suggests at its end."""
    for sentence in _sentences("".join(_prose(reply)[-1:])):
        if sentence.lower().startswith(_OFFERS + _CHINESE_OFFERS) and not sentence.endswith(":"):
            return sentence
    return ""
