"""A web server like a bucket's, and checks of a page in a browser."""

import mimetypes
import re
import threading
import urllib.parse
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import Page

PREFIX = "/open data/portal/"


class Host:
    """Serves a folder on loopback, under a path prefix and with ranges."""

    def __init__(self, folder: Path) -> None:
        self.sent: list[tuple[str, int, int]] = []  # the file, the status and the bytes of each reply
        sent = self.sent

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                name = urllib.parse.unquote(urllib.parse.urlsplit(self.path).path).removeprefix(PREFIX)
                if name.startswith("/") or not (folder / name).is_file():
                    return self.send_error(404)
                body = (folder / name).read_bytes()
                asked = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
                status = 206 if asked else 200
                self.send_response(status)
                if asked:
                    start, size = int(asked[1]), len(body)
                    body = body[start : int(asked[2]) + 1]
                    self.send_header("Content-Range", f"bytes {start}-{start + len(body) - 1}/{size}")
                self.send_header("Content-Type", mimetypes.guess_type(name)[0] or "application/octet-stream")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                sent.append((name, status, len(body)))
                self.wfile.write(body)

            def log_message(self, *_: object) -> None:
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}{urllib.parse.quote(PREFIX)}"
        threading.Thread(target=self.server.serve_forever, args=[0.02], daemon=True).start()

    def stop(self) -> None:
        self.server.shutdown()
        self.server.server_close()


def watch(tab: Page, *allowed: str) -> list[str]:
    """Return a list that gains each error in a tab, and each request whose address starts otherwise."""
    problems: list[str] = []
    starts = ("data:", *allowed)
    tab.on("console", lambda line: problems.append(line.text) if line.type in ("error", "warning") else None)
    tab.on("pageerror", lambda error: problems.append(str(error)))
    tab.on("request", lambda request: None if request.url.startswith(starts) else problems.append(request.url))
    return problems


def accessible(tab: Page) -> None:
    """Fail on a serious or a critical finding of axe, or if the page is wider than its window."""
    found = Axe().run(tab).response["violations"]
    serious = [v for v in found if v["impact"] in ("serious", "critical")]
    assert [(v["id"], [node["html"] for node in v["nodes"]]) for v in serious] == []
    assert tab.evaluate("document.documentElement.scrollWidth <= document.documentElement.clientWidth")


def tab_to(tab: Page, selector: str) -> None:
    """Press Tab until an element has the focus."""
    for _ in range(100):
        tab.keyboard.press("Tab")
        if tab.locator(f"{selector}:focus").count():
            return
    raise AssertionError(f"Tab never reaches {selector}")
