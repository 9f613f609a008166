"""Headless Chromium, driven over its DevTools pipe with real keys and a real pointer."""

import base64
import json
import os
import select
import shutil
import subprocess

PROGRAM = next(filter(None, map(shutil.which, ("google-chrome", "chromium", "chromium-browser"))), None)
OPTIONS = """--headless --no-sandbox --disable-gpu --disable-dev-shm-usage --disable-background-networking
    --no-proxy-server --no-first-run --disable-extensions --disable-component-update --hide-scrollbars
    --remote-debugging-pipe"""
KEYS = {"Tab": 9, "Enter": 13, "Escape": 27, "Home": 36}
KEYS |= {"ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}
PATIENCE = 120  # seconds


class Browser:
    """`complaints` gathers the console's messages and errors, and `requests` every address that is loaded."""

    def __init__(self, folder):
        command = [
            PROGRAM,
            *OPTIONS.split(),
            "--host-resolver-rules=MAP * ~NOTFOUND",
            f"--user-data-dir={folder}",
        ]
        self._process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", *command, "about:blank"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
        )
        self._unread, self._count, self._session, self._loaded = b"", 0, {}, False
        self.complaints, self.requests = [], []
        target = self.send("Target.createTarget", url="about:blank")
        self._session = self.send("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.send(f"{domain}.enable")
        self.send("Emulation.setFocusEmulationEnabled", enabled=True)

    def close(self):
        self._process.stdin.close()  # which ends it
        self._process.wait(PATIENCE)
        self._process.stdout.close()

    def _receive(self):
        while b"\0" not in self._unread:
            assert select.select([self._process.stdout], [], [], PATIENCE)[0], "the browser does not answer"
            piece = os.read(self._process.stdout.fileno(), 1 << 20)
            assert piece, "the browser has ended"
            self._unread += piece
        text, _, self._unread = self._unread.partition(b"\0")
        message = json.loads(text)
        event, facts = message.get("method"), message.get("params")
        if event in ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"):
            self.complaints.append(facts)
        elif event == "Network.requestWillBeSent" and not facts["request"]["url"].startswith("data:"):
            self.requests.append(facts["request"]["url"])
        self._loaded |= event == "Page.loadEventFired"
        return message

    def send(self, method, **parameters):
        self._count += 1
        message = {"id": self._count, "method": method, "params": parameters, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        while (answer := self._receive()).get("id") != self._count:
            pass
        assert "error" not in answer, answer
        return answer["result"]

    def run(self, script):
        answer = self.send("Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def settle(self):
        self.run("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")

    def resize(self, width, height=900):
        self.send(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=height,
            deviceScaleFactor=1,
            mobile=False,
        )

    def open(self, page, fragment="", width=1300):
        self.resize(width)
        self._loaded = False
        self._count += 1  # a new query makes it a new page, and not a move within the last
        self.send("Page.navigate", url=f"{page.as_uri()}?{self._count}{fragment}")
        while not (
            self._loaded and self.run("location.protocol == 'file:' && document.readyState == 'complete'")
        ):
            self._loaded = False
            while not self._loaded:
                self._receive()
        self.run("started")
        self.settle()

    def go(self, fragment):
        self.run(f"location.hash = {json.dumps(fragment)}")
        self.settle()

    def each(self, selector, expression):
        """Of every visible `node` that the selector finds."""
        nodes = f"[...document.querySelectorAll({json.dumps(selector)})].filter((x) => x.checkVisibility())"
        return self.run(f"{nodes}.map((node) => {expression})")

    def texts(self, selector):
        return self.each(selector, "node.textContent.trim()")

    def rows(self, selector):
        return self.each(f"{selector} tbody tr", "[...node.cells].map((cell) => cell.textContent.trim())")

    def focus(self, selector):
        self.each(selector, "node.focus()")

    def type(self, selector, text):
        self.each(selector, "(node.focus(), node.select())")
        self.send("Input.insertText", text=text)

    def press(self, *keys):
        for key in keys:
            text = {"text": "\r" if key == "Enter" else key} if len(key) == 1 or key == "Enter" else {}
            facts = {"key": key, "windowsVirtualKeyCode": KEYS.get(key, 0)}
            self.send("Input.dispatchKeyEvent", type="keyDown", **facts, **text)
            self.send("Input.dispatchKeyEvent", type="keyUp", **facts)
        self.settle()

    def point(self, x, y, click=False):
        self.send("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)
        for kind in ("mousePressed", "mouseReleased") if click else ():
            self.send("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)
        self.settle()

    def box(self, selector):
        """Of the first that is visible, once it is in view."""
        return self.each(
            selector, "(node.scrollIntoView({block: 'center'}), node.getBoundingClientRect().toJSON())"
        )[0]

    def click(self, selector):
        box = self.box(selector)
        self.point(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, click=True)

    def pdf(self, width=8.5, height=11):
        return base64.b64decode(self.send("Page.printToPDF", paperWidth=width, paperHeight=height)["data"])
