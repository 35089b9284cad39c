#!/usr/bin/env python3
"""The time to the first request, a job's peak memory and the idle TUI's, as ratios to `space --version`. Linux."""

import argparse
import fcntl
import os
import pty
import re
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path

from scripted import MODEL, Server

# Long enough for the threads of the start to have ended.
SETTLE_SECONDS = 12


class Project:
    def __init__(self, binary: Path, home: Path, server: Server) -> None:
        self.binary, self.folder, self.server = str(binary), home / "project", server
        self.env = {"PATH": os.environ["PATH"], "HOME": str(home), "TERM": "xterm-256color"}
        self.env["OLLAMA_HOST"] = f"127.0.0.1:{server.server_port}"
        subprocess.run(["git", "init", "-q", self.folder], env=self.env, check=True)
        (self.folder / "main.py").write_text("print('hello')\n")

    def run(self, *command: str) -> tuple[float, str]:
        """The seconds until the first request, or else until the end, and what went to standard error."""
        self.server.asked.clear()
        began = time.perf_counter()
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        ended = time.perf_counter()
        if done.returncode:
            sys.exit(f"{command} failed: {done.stderr[:500]}")
        return min([*self.server.asked, ended]) - began, done.stderr

    def milliseconds(self, runs: int, *command: str) -> float:
        return statistics.median(self.run(*command)[0] for _ in range(runs)) * 1000

    def peak_megabytes(self, runs: int, *command: str) -> float:
        # A child of this script would count the script's own size, from before its `exec`.
        peaks = (self.run("/usr/bin/time", "--format=%M", *command)[1].split()[-1] for _ in range(runs))
        return statistics.median(map(int, peaks)) / 1024

    def idle_megabytes(self) -> float:
        terminal, inner = pty.openpty()
        fcntl.ioctl(inner, termios.TIOCSWINSZ, struct.pack("HHHH", 30, 100, 0, 0))
        self.server.asked.clear()
        command = ["setsid", "--ctty", self.binary, "--model", MODEL]
        with subprocess.Popen(command, cwd=self.folder, env=self.env, stdin=inner, stdout=inner, stderr=inner) as tui:
            time.sleep(SETTLE_SECONDS)
            resident = re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{tui.pid}/status").read_text())
            tui.terminate()
        os.close(inner)
        os.close(terminal)
        if not (resident and self.server.asked):
            sys.exit("The TUI ended early, or made no warm-up.")
        return int(resident[1]) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", nargs="?", default="target/release/space")
    parser.add_argument("--runs", type=int, default=30)
    options = parser.parse_args()
    if not Path("/usr/bin/time").exists():
        sys.exit("This needs GNU time: install it, as /usr/bin/time.")

    with tempfile.TemporaryDirectory() as home:
        project = Project(Path(options.binary).resolve(), Path(home), Server(lambda _: {"content": "Hello."}))
        commands = {
            "true": ["true"],
            "space --version": [project.binary, "--version"],
            "space ask": [project.binary, "ask", "--model", MODEL, "Say hello."],
        }
        times = {name: project.milliseconds(options.runs, *command) for name, command in commands.items()}
        sizes = {name: project.peak_megabytes(options.runs, *command) for name, command in commands.items()}
        sizes["the idle TUI"] = project.idle_megabytes()

    for title, unit, figures in ("To the first request, or the end", "ms", times), ("Resident memory", "MB", sizes):
        print(title)
        for name, figure in figures.items():
            print(f"  {name:18} {figure:6.1f} {unit}  {figure / figures['space --version']:5.2f}x")


if __name__ == "__main__":
    main()
