"""`claude-mem view`: the viewer in a browser."""

from __future__ import annotations

from contextlib import suppress

import click

from claude_mem.cli.common import open_memory, say


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="Listen on this port. Default: a free one.")
@click.option("--no-browser", "--no-open", is_flag=True, help="Only print the address.")
@click.option(
    "--idle",
    type=click.FloatRange(0),
    default=15,
    show_default=True,
    metavar="MINUTES",
    help="Stop when no page has been open for this long; 0 for never.",
)
def view(port: int, no_browser: bool, idle: float) -> None:
    """Browse and manage memory in a local web app."""
    import threading
    import webbrowser

    from claude_mem.web.server import Viewer

    viewer = Viewer(open_memory(), port, idle * 60)
    say(f"The viewer is at {viewer.access.url}")
    say("The address works only on this machine, until you press Ctrl+C.")
    warming = viewer.warm_up()
    if not no_browser:
        # Some launchers do not return until the browser is closed.
        threading.Thread(target=webbrowser.open, args=[viewer.access.single_use_url()], daemon=True).start()
    with suppress(KeyboardInterrupt):
        viewer.open()
    warming.join()
    say("The viewer has stopped.")
