"""One anchor map for three model families, with an anchor that follows a row in a database."""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from claude_mem import AgentMemoryProtocol, RowAnchor, claude_mem_chunker

chunks = claude_mem_chunker(Path(__file__).with_name("manual.md").read_text(encoding="utf-8"))

with tempfile.TemporaryDirectory() as folder, closing(sqlite3.connect(Path(folder, "shop.db"))) as shop:
    shop.executescript("CREATE TABLE orders (id, status); INSERT INTO orders VALUES (7, 'paid')")
    protocol = AgentMemoryProtocol(chunks, user="example-alice")
    protocol.bind("MY_ORDER", RowAnchor(Path(folder, "shop.db"), "orders", {"id": 7}))
    print(protocol.recall("What is the status of my order?"))

    shop.executescript("UPDATE orders SET status = 'refunded' WHERE id = 7")
    for profile in ("gpt", "gemini"):
        # To ask the model, pass its name too: protocol.switch(profile, model=...), then protocol.recall(...).
        protocol.switch(profile)
        print(protocol.build_prompt("What is the status of my order?").pieces["MY_ORDER"].text, end="\n\n")
