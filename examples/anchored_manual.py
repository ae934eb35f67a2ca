"""Ask a manual questions, check the citations, trace a miss, and resume the conversation later."""

from pathlib import Path

from claude_mem import ClaudeMemSession, claude_mem_chunker, lint

chunks = claude_mem_chunker(Path(__file__).with_name("manual.md").read_text(encoding="utf-8"))
for chunk in chunks:
    print(f"{chunk.weight:.1f} {chunk.kind:12} {chunk.anchor_id}")
print("Faults:", lint(chunks))

with ClaudeMemSession(chunks, forbidden_forget=["ERROR_CODES"], user="example-alice") as session:
    answer = session.recall("When does a charge time out?")
    print(answer.text, answer.citations, session.explain_miss("30 seconds"), sep="\n")
    session.save("support")

with ClaudeMemSession.resume("support", chunks, user="example-alice") as session:
    print(session.recall("And what happens then?"))
    print("Loaded:", session.active_context)
