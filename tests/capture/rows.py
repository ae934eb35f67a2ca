"""Builds Claude Code transcripts row by row."""

import json
import uuid
from datetime import UTC, datetime
from pathlib import Path

CONTRACTS = Path(__file__).parent.parent / "contracts" / "transcripts"


class Rows:
    def __init__(self, cwd="/work/shop", session="session-one", at=1_790_000_000):
        self.cwd, self.session, self.at = str(cwd), session, at
        self.rows = []

    def add(self, kind, content, message=(), **fields):
        self.at += 1
        self.rows.append(
            {
                "parentUuid": None,
                "type": kind,
                "uuid": str(uuid.uuid4()),
                "sessionId": self.session,
                "cwd": self.cwd,
                "gitBranch": "main",
                "timestamp": datetime.fromtimestamp(self.at, UTC).isoformat(),
                "message": {"role": kind, "content": content, **dict(message)},
                **fields,
            }
        )
        return self

    def user(self, text, **fields):
        return self.add("user", text, **fields)

    def reply(self, text):
        return self.add("assistant", [{"type": "text", "text": text}], {"id": f"reply-{self.at}"})

    def call(self, name, call_id="call", **arguments):
        return self.add("assistant", [{"type": "tool_use", "id": call_id, "name": name, "input": arguments}])

    def result(self, call_id="call", error=None, **result):
        block = {"type": "tool_result", "tool_use_id": call_id, "content": error or "OUTPUT", "is_error": bool(error)}
        return self.add("user", [block], toolUseResult=result)

    def tool(self, name, error=None, **arguments):
        return self.call(name, **arguments).result(error=error)

    def encoded(self):
        return b"".join(json.dumps(row).encode() + b"\n" for row in self.rows)

    def write(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(self.encoded())
        return path
