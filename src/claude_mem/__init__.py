"""Private long-term memory for Claude. The public names are imported on first use, to keep hooks quick."""

TYPE_CHECKING = False  # Spares the import of `typing`; type checkers treat the name as true.
if TYPE_CHECKING:
    from claude_mem.errors import ClaudeMemError as ClaudeMemError
    from claude_mem.memory import Memory as Memory

__version__ = "0.1.0"

_HOMES = {
    "Memory": "memory",
    "Record": "records",
    "Hit": "records",
    "ClaudeMemError": "errors",
    "InputError": "errors",
    "NotFoundError": "errors",
    "StoreError": "errors",
    "ModelError": "errors",
    "SyncError": "errors",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'claude_mem' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"claude_mem.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
