"""What the tests of the API library share: a manual, and a mock that the SDKs find through the environment."""

import pytest

from support.mock_api import MockApi, in_order

MANUAL = """\
# Payments manual

## Glossary

**Settlement** is the transfer of captured funds to the merchant's bank account.

## Timeout rules

A charge request times out after 30 seconds. What happens next is described in Retry policy.

## Retry policy

The client tries again three times, and doubles its pause each time.

```python
for attempt in range(3):
    if attempt < 2 and busy: sleep(2**attempt)
```

> **Warning:** never send a charge again without its idempotency key.

## Error codes

| Code | Meaning |
|---|---|
| E1001 | The card was declined |
| E1002 | The card has expired |

## Refunds

A refund reaches the customer within 10 business days. Northwind Bank handles the payout.

## Office hours

The support desk in Lisbon is open on weekdays from nine to five.

## Partners

Northwind Bank has been a partner since the company was founded.
"""


@pytest.fixture
def api(project, monkeypatch):
    with MockApi(in_order("ok")) as mock:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", mock.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up")
        monkeypatch.setenv("OPENAI_BASE_URL", mock.openai_url)
        monkeypatch.setenv("OPENAI_API_KEY", "made-up")
        yield mock


def sent(request):
    """All the text of a request's messages."""
    contents = [message["content"] for message in request["messages"]]
    blocks = [block for each in contents for block in ([{"text": each}] if isinstance(each, str) else each)]
    return "\n".join(block.get("text", "") for block in blocks)


def made_up_key():
    return "gh" + "p_" + "Zq7Xk2Lm9Rt4" * 3
