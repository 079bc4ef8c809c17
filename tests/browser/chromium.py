"""Drives headless Chromium over its DevTools pipe, which needs no driver and opens no port."""

import base64
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

PROGRAM = os.environ.get("CHROMIUM") or next(
    filter(None, map(shutil.which, ("chromium", "google-chrome"))), None
)
FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-sync",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--hide-scrollbars",
]


class Browser:
    def __init__(self):
        self._folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        flags = [
            *FLAGS,
            f"--user-data-dir={self._folder.name}",
            *(["--no-sandbox"] if os.geteuid() == 0 else []),
        ]
        # Chromium reads commands from descriptor 3 and answers on 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", PROGRAM, *flags]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._pending, self._sent, self._session, self.events = b"", 0, {}, []
        self.call(
            "Browser.grantPermissions",
            permissions=["clipboardReadWrite", "clipboardSanitizedWrite"],
        )
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self._session = self.call("Target.attachToTarget", targetId=target, flatten=True)
        for domain in ("Page", "Network", "Log", "Runtime"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def close(self):
        with self._process:
            self._process.terminate()
        self._folder.cleanup()

    def call(self, method, **params):
        self._sent += 1
        message = {"id": self._sent, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        self._process.stdin.flush()
        while (reply := self._receive()).get("id") != self._sent:
            pass
        if "error" in reply:
            raise RuntimeError(f"{method}: {reply['error']}")
        return reply["result"]

    def _receive(self):
        while b"\0" not in self._pending:
            if not (data := self._process.stdout.read1()):
                raise RuntimeError("Chromium has exited")
            self._pending += data
        message, _, self._pending = self._pending.partition(b"\0")
        self.events.append(json.loads(message))
        return self.events[-1]

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def show(self, html, width=1100, scheme="light", scripts=True):
        path = Path(self._folder.name, f"{self._sent}.html")
        path.write_text(html, encoding="utf-8")
        self.call(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=800,
            deviceScaleFactor=1,
            mobile=False,
        )
        self.call(
            "Emulation.setEmulatedMedia",
            features=[{"name": "prefers-color-scheme", "value": scheme}],
        )
        self.call("Emulation.setScriptExecutionDisabled", value=not scripts)
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not self.seen("Page.loadEventFired"):
            self._receive()

    def evaluate(self, expression):
        reply = self.call(
            "Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True
        )
        if "exceptionDetails" in reply:
            raise RuntimeError(reply["result"].get("description"))
        return reply["result"].get("value")

    def click(self, selector):
        x, y = self.evaluate(
            f"{{const e = document.querySelector({json.dumps(selector)});"
            f"e.scrollIntoView({{block: 'center'}});"
            "const box = e.getBoundingClientRect();"
            "[box.x + box.width / 2, box.y + box.height / 2]}"
        )
        for step in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=step, x=x, y=y, button="left", clickCount=1)

    def visible(self, selector):
        """The text of each matching element that can be seen."""
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.evaluate(f"{found}.filter(e => e.checkVisibility()).map(e => e.textContent)")

    def screenshot(self, path, top=0, height=None):
        width, whole = self.evaluate("[innerWidth, document.documentElement.scrollHeight]")
        clip = {"x": 0, "y": top, "width": width, "height": height or whole - top, "scale": 1}
        picture = self.call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)
        Path(path).write_bytes(base64.b64decode(picture["data"]))
