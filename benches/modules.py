#!/usr/bin/env python3
"""Start-up with many user tools, as a ratio to that with none, and the time from a save to the new code being live."""

import argparse
import fcntl
import json
import os
import pty
import select
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

MODEL = "scripted:7b"
TOOL = """%s
return {
  description = "Counts the words of a file, in the way of tool %d.",
  risk = "filesystem-read",
  parameters = {
    { name = "path", type = "string", description = "The file to count" },
    { name = "min_length", type = "integer", default = 1 },
  },
  run = function(args)
    return select(2, space.fs.read(args.path):gsub("%%S+", "")) .. " words"
  end,
}
"""
ANSWERS = {
    "/api/show": {"capabilities": ["completion", "tools"], "model_info": {"llama.context_length": 8192}},
    "/api/tags": {"models": [{"name": MODEL, "size": 1}]},
    "/api/version": {"version": "0.24.0"},
    "/api/chat": {"message": {"content": "Done."}, "done": True, "done_reason": "stop"},
}
chats: list[float] = []


class Ollama(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        if self.path == "/api/chat":
            chats.append(time.perf_counter())
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(ANSWERS.get(self.path, {"models": []})).encode() + b"\n")

    do_GET = do_POST

    def log_message(self, *_: object) -> None:
        pass


class User:
    """A home folder with some tools, of which every tenth requires a library."""

    def __init__(self, folder: Path, binary: Path, tools: int, port: int) -> None:
        self.config, self.project = folder / ".config/space", folder / "project"
        self.cache = folder / ".local/share/space/cache"
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder), "OLLAMA_HOST": f"127.0.0.1:{port}"}
        self.command = [str(binary), "--model", MODEL, "--tool-protocol", "native"]
        subprocess.run(["git", "init", "-q", self.project], env=self.env, check=True)
        for index in range(tools):
            self.save(f"tools/count_{index}.lua", TOOL % ("" if index % 10 else 'require("words")', index))
        if tools:
            self.save("lib/words.lua", "return {}")

    def save(self, path: str, text: str) -> None:
        (self.config / path).parent.mkdir(parents=True, exist_ok=True)
        (self.config / path).write_text(text)

    def start_to_request(self) -> float:
        command, began = [self.command[0], "ask", "Hello.", *self.command[1:]], time.perf_counter()
        done = subprocess.run(
            command, cwd=self.project, env=self.env, stdin=subprocess.DEVNULL, capture_output=True, check=False
        )
        if done.returncode or b"not loaded" in done.stderr:
            sys.exit(f"space ask failed: {done.stderr.decode()[:500]}")
        return next(chat for chat in chats if chat > began) - began

    def start_without_cache(self) -> float:
        for file in self.cache.iterdir():
            file.unlink()
        return self.start_to_request()

    def saves_to_live(self, path: str, rounds: int) -> list[float]:
        """Until the TUI has drawn its notice of the reload."""
        screen, terminal = pty.openpty()
        fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 30, 100, 0, 0))
        streams = {"stdin": terminal, "stdout": terminal, "stderr": terminal}
        env = self.env | {"TERM": "xterm-256color"}
        tui = subprocess.Popen(self.command, cwd=self.project, env=env, start_new_session=True, **streams)

        def shows(text: bytes, seconds: float) -> bool:
            seen, deadline = b"", time.perf_counter() + seconds
            while text not in seen and select.select([screen], [], [], max(0, deadline - time.perf_counter()))[0]:
                seen += os.read(screen, 65536)
            return text in seen

        try:
            times, original = [], (self.config / path).read_text()
            shows(b"\0", 1)
            for index in range(rounds):
                shows(b"\0", 0.2)
                began = time.perf_counter()
                self.save(path, f"{original}\n-- Save {index}.\n")
                if not shows(b"Reloaded", 10):
                    sys.exit(f"The TUI did not reload {path}.")
                times.append(time.perf_counter() - began)
            return times
        finally:
            tui.terminate()
            tui.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", nargs="?", default="target/release/space")
    parser.add_argument("--tools", type=int, default=500)
    parser.add_argument("--rounds", type=int, default=21)
    options = parser.parse_args()
    binary, count = Path(options.binary).resolve(), max(1, options.tools)
    server = ThreadingHTTPServer(("127.0.0.1", 0), Ollama)
    threading.Thread(target=server.serve_forever, daemon=True).start()

    with tempfile.TemporaryDirectory() as folder:
        none, many = (User(Path(folder, str(tools)), binary, tools, server.server_port) for tools in (0, count))
        # space reads a file again and again for the first two seconds after it was saved.
        time.sleep(2.1)
        cases = {
            "no user tools": none.start_to_request,
            f"{count} tools, first start": many.start_without_cache,
            f"{count} tools": many.start_to_request,
        }
        many.start_to_request()
        rounds = [{name: measure() for name, measure in cases.items()} for _ in range(options.rounds)]
        medians = {name: statistics.median(times[name] for times in rounds) for name in cases}
        print("From the start to the first request (goal: at most 3x after the first start)")
        for name, median in medians.items():
            print(f"  {name:28} {median * 1000:7.1f} ms  {median / medians['no user tools']:5.2f}x")

        print(f"From a save to the new code being live, among {count} tools (goal: under 100 ms)")
        for path in ["tools/count_0.lua", "lib/words.lua"]:
            times = many.saves_to_live(path, options.rounds)
            print(f"  {path:28} {statistics.median(times) * 1000:7.1f} ms  (slowest {max(times) * 1000:.1f} ms)")


if __name__ == "__main__":
    main()
