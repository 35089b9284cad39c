#!/usr/bin/env python3
"""The TUI's CPU for a streamed token late in a long reply, as a ratio to a short one, and its CPU when idle. Linux."""

import argparse
import fcntl
import json
import os
import pty
import queue
import struct
import subprocess
import tempfile
import termios
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

MODEL = "bench:7b"
SHORT = 50
# Slower than a frame, so that every token is drawn on its own.
TOKEN_GAP = 0.02
# The start of each kind of reply, and what is repeated in it.
KINDS = {
    "paragraphs": ("", "Some **bold** words and `code`, in a line.\n\n"),
    "one paragraph": ("", "Some **bold** words and `code`, with no line end. "),
    "code block": ("```python\n", "total = add(total, 'item', 42)  # sum\n"),
    "list": ("", "- an item with `code` in it\n"),
    "table": ("| name | value |\n|---|--:|\n", "| an item | 42 |\n"),
}


class Ollama(BaseHTTPRequestHandler):
    """Streams whatever is put in `pieces`, until a None."""

    pieces: "queue.Queue[str | None]" = queue.Queue()

    def log_message(self, *_: object) -> None:
        pass

    def send(self, value: object) -> None:
        self.wfile.write(json.dumps(value).encode() + b"\n")

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        self.send_response(200)
        self.end_headers()
        if self.path != "/api/chat":
            info = {"general.architecture": "llama", "general.parameter_count": 7e9, "llama.context_length": 32768}
            return self.send({"models": [{"name": MODEL}], "capabilities": ["completion", "tools"], "model_info": info})
        if request["options"].get("num_predict") != 1:
            for piece in iter(self.pieces.get, None):
                self.send({"message": {"content": piece}})
        self.send({"message": {"content": ""}, "done": True, "done_reason": "stop"})

    do_GET = do_POST


class Tui:
    def __init__(self, binary: Path, folder: str, port: int, arguments: tuple[str, ...] = ("Go.",)) -> None:
        self.terminal, inner = pty.openpty()
        fcntl.ioctl(inner, termios.TIOCSWINSZ, struct.pack("HHHH", 30, 100, 0, 0))
        env = {"PATH": os.environ["PATH"], "HOME": folder, "TERM": "xterm-256color", "OLLAMA_HOST": f"127.0.0.1:{port}"}
        command = ["setsid", "--ctty", str(binary), "--model", MODEL, "--tool-protocol", "native", *arguments]
        self.process = subprocess.Popen(command, cwd=folder, env=env, stdin=inner, stdout=inner, stderr=inner)
        os.close(inner)
        self.output = bytearray()
        threading.Thread(target=self.read, daemon=True).start()

    def read(self) -> None:
        try:
            while True:
                self.output += os.read(self.terminal, 1 << 16)
        except OSError:
            os.close(self.terminal)

    def wait_for(self, text: str) -> None:
        deadline = time.monotonic() + 120
        while text.encode() not in self.output:
            if time.monotonic() > deadline or self.process.poll() is not None:
                raise SystemExit(f"no {text!r} on the screen: {bytes(self.output[-600:])!r}")
            time.sleep(0.05)

    def cpu_microseconds(self) -> float:
        threads = Path(f"/proc/{self.process.pid}/task").glob("*/schedstat")
        return sum(int(path.read_text().split()[0]) for path in threads) / 1000

    def close(self) -> None:
        self.process.terminate()
        self.process.wait()


def token_cost(tui: Tui, kind: str, lines: int, tokens: int) -> float:
    start, line = KINDS[kind]
    # Numbered, so that the reply doesn't look like a model stuck in a loop.
    numbered = [line.replace(" ", f" {number} ", 2) for number in range(lines + tokens)]
    for piece in [start, *numbered[:lines], line.replace(" ", " MARK ", 1)]:
        Ollama.pieces.put(piece)
    tui.wait_for("MARK")
    text, before = "".join(numbered[lines:]), tui.cpu_microseconds()
    for index in range(tokens):
        Ollama.pieces.put(text[index * 4 : index * 4 + 4])
        time.sleep(TOKEN_GAP)
    spent = tui.cpu_microseconds() - before
    if b"Ask, or describe" in tui.output[-2000:]:
        raise SystemExit(f"the reply ended early: {bytes(tui.output[-600:])!r}")
    Ollama.pieces.put(None)
    return spent / tokens


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", nargs="?", default="target/release/space")
    parser.add_argument("--lines", type=int, default=5000, help="in the long reply")
    parser.add_argument("--tokens", type=int, default=200, help="measured after those lines")
    options = parser.parse_args()
    binary = Path(options.binary).resolve()
    server = ThreadingHTTPServer(("127.0.0.1", 0), Ollama)
    threading.Thread(target=server.serve_forever, daemon=True).start()

    print(f"| reply | µs a token after {SHORT} lines | after {options.lines} | ratio |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for kind in KINDS:
            costs = []
            for lines in (SHORT, options.lines):
                tui = Tui(binary, folder, server.server_port)
                try:
                    costs.append(token_cost(tui, kind, lines, options.tokens))
                    time.sleep(0.5)
                finally:
                    tui.close()
            print(f"| {kind} | {costs[0]:.0f} | {costs[1]:.0f} | {costs[1] / costs[0]:.2f} |", flush=True)

        tui = Tui(binary, folder, server.server_port)
        try:
            token_cost(tui, "code block", SHORT, 1)
            time.sleep(2)
            before = tui.cpu_microseconds()
            time.sleep(3)
            print(f"\nIdle after a reply: {tui.cpu_microseconds() - before:.0f} µs of CPU in 3 s")
        finally:
            tui.close()


if __name__ == "__main__":
    main()
