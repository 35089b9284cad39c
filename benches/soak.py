#!/usr/bin/env python3
"""Memory, threads and descriptors of one TUI over 2,000 turns of one conversation, with 500 reloads. Linux.

The turns take it in turn to read a file, edit it, run a command, and call a tool that was saved anew just before.
Fails if the last fifth of the run needs more threads or descriptors than the second, or a tenth more memory.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from scripted import MODEL, Message, Server, call
from tui import Tui

SAMPLES = 10
MEMORY_GROWTH = 1.1
ROW = "| {} | {} | {:.1f} | {:.1f} | {} | {} | {:.0f} |"
IDLE = b"Ask, or describe"
TOOL = 'return { description = "Name the version.", run = function() return "version %d." end }\n'
TEXT = "".join(f"Line {number} of the notes, which are read again and again.\n" for number in range(40))


class Sample(NamedTuple):
    megabytes: float
    heap: float
    threads: int
    descriptors: int


class Script:
    """The model's side of the current turn."""

    def __init__(self) -> None:
        self.turn, self.called, self.result = 0, False, ""

    def step(self) -> tuple[Message, str]:
        """This turn's call, and what its result must hold."""
        count = self.turn // 4
        return [
            (call("read_file", path="notes.txt"), f"count {count}."),
            (call("edit_file", path="notes.txt", old_text=f"count {count}.", new_text=f"count {count + 1}."), "Edited"),
            (call("run_command", command=f"echo ran {count}. | tee last.txt"), f"ran {count}."),
            (call("name_version"), f"version {self.turn}."),
        ][self.turn % 4]

    def reply(self, last: Message) -> Message:
        if not self.called:
            self.called = True
            return self.step()[0]
        self.result = str(last["content"])
        return {"content": f"That is **all** for now: `finished{self.turn}x`."}


def take_turn(tui: Tui, script: Script, turn: int) -> None:
    script.turn, script.called = turn, False
    tui.output.clear()
    os.write(tui.terminal, f"\x1b[200~Step {turn}.\x1b[201~\r".encode())
    answer, deadline = f"finished{turn}x".encode(), time.monotonic() + 60
    while IDLE not in tui.output.partition(answer)[2]:
        if time.monotonic() > deadline or tui.process.poll() is not None:
            raise SystemExit(f"turn {turn} did not end: {bytes(tui.output[-600:])!r}")
        time.sleep(0.001)
    assert script.step()[1] in script.result, f"turn {turn}: {script.result}"


def sample(pid: int) -> Sample:
    # Threads that have done their work take a moment to leave.
    time.sleep(0.2)
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    resident, heap = (int(status[name].split()[0]) / 1024 for name in ("VmRSS", "RssAnon"))
    return Sample(resident, heap, int(status["Threads"]), len(os.listdir(f"/proc/{pid}/fd")))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=lambda path: Path(path).resolve(), help="a release build of space")
    parser.add_argument("--turns", type=int, default=2000, help="a quarter of them reload a module")
    options = parser.parse_args()
    script, samples, stretch = Script(), [], max(1, options.turns // SAMPLES)
    server = Server(script.reply)
    with tempfile.TemporaryDirectory() as home:
        root, tool = Path(home, "project"), Path(home, ".config/space/tools/name_version.lua")
        root.mkdir()
        tool.parent.mkdir(parents=True)
        tool.write_text(TOOL % 0)
        (root / "notes.txt").write_text(f"count 0.\n{TEXT}")
        tui = Tui(options.binary, home, server.server_port, ("--yes", "-C", str(root)))
        print("| turns | reloads | MB | of it heap | threads | descriptors | ms a turn |\n|" + "--:|" * 7)
        try:
            tui.wait_for(MODEL)
            for first in range(0, stretch * SAMPLES, stretch):
                began = time.perf_counter()
                for turn in range(first, first + stretch):
                    if turn % 4 == 3:
                        tool.write_text(TOOL % turn)
                    take_turn(tui, script, turn)
                each, done = (time.perf_counter() - began) / stretch * 1000, first + stretch
                samples.append(sample(tui.process.pid))
                print(ROW.format(done, done // 4, *samples[-1], each), flush=True)
        finally:
            tui.close()
    early, late = (Sample(*map(min, *samples[at : at + 2])) for at in (2, SAMPLES - 2))
    growth = late.megabytes / early.megabytes
    print(f"\nFrom the second fifth to the last: memory {growth:.2f} times", end=", ")
    print(f"threads {late.threads - early.threads:+}, descriptors {late.descriptors - early.descriptors:+}")
    return int(growth > MEMORY_GROWTH or late.threads > early.threads or late.descriptors > early.descriptors)


if __name__ == "__main__":
    sys.exit(main())
