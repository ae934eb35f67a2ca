"""The commands that clients run."""

from __future__ import annotations

import click


@click.command()
def hook() -> None:
    """Answer one hook event, given as JSON on stdin."""
    from claude_mem.clients.hook_command import run

    run([])


@click.command()
@click.option("--plugin", is_flag=True, hidden=True)
def mcp(plugin: bool) -> None:
    """Run the MCP server on stdio."""
    from claude_mem.clients.mcp_server import serve
    from claude_mem.clients.wiring import claude_code_is_wired

    serve(idle=plugin and claude_code_is_wired())
