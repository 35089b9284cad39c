#!/usr/bin/env python3
"""Time and peak memory at the usual size and at ten times that, with their ratios. Fails past 15 times. Linux.

A job that has to look at everything may take ten times as much. One that doesn't should stay near 1.
"""

import argparse
import ctypes
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from large_tree import Project, project
from scripted import MODEL, Message, Server, call

WORST_RATIO = 15
PR_SET_CHILD_SUBREAPER = 36
ASK = ("ask", "--model", MODEL, "--tool-protocol", "native", "--yes")
SENTENCE = "The parser reads each field in turn, and stops at the first one that it cannot place. "


class Cost(NamedTuple):
    seconds: float
    megabytes: float


Rows = Iterator[tuple[str, Cost]]


class Bench:
    def __init__(self, binary: Path, runs: int) -> None:
        self.binary, self.runs = binary, runs
        self.next_call: Message | None = None
        self.result = ""
        self.server = Server(self.reply)

    def reply(self, last: Message) -> Message:
        if last["role"] == "tool":
            self.result = str(last["content"])
        planned, self.next_call = self.next_call, None
        return planned or {"content": "Finished."}

    def run(self, tree: Project, *arguments: str, to_first_request: bool = False) -> tuple[Cost, str]:
        """A child's peak memory starts at its parent's, so a small shell starts space and leaves it to this process."""
        env = tree.env | {"OLLAMA_HOST": f"127.0.0.1:{self.server.server_port}"}
        read_end, write_end = os.pipe()
        with tempfile.TemporaryFile("w+") as output:
            launch = ["sh", "-c", 'exec 3<&0; (read go <&3; exec "$@" 3<&- >&2) & echo $!', "sh", self.binary]
            streams = {"stdin": read_end, "stdout": subprocess.PIPE, "stderr": output}
            with subprocess.Popen([*launch, *arguments], cwd=tree.root, env=env, **streams) as shell:
                pid = int(shell.stdout.readline())
            os.close(read_end)
            self.server.asked.clear()
            began = time.perf_counter()
            os.close(write_end)
            _, status, usage = os.wait4(pid, 0)
            ended = time.perf_counter()
            output.seek(0)
            text = output.read()
        assert status == 0, text
        return Cost((self.server.asked[0] if to_first_request else ended) - began, usage.ru_maxrss / 1024), text

    def turn(self, tree: Project, planned: Message, expected: str) -> Cost:
        self.next_call, self.result = planned, ""
        cost, _ = self.run(tree, *ASK, "Go.")
        assert expected in self.result, self.result
        return cost

    def median(self, work: Callable[[int], Cost]) -> Cost:
        """The first run only warms the caches."""
        costs = [work(number) for number in range(self.runs + 1)]
        return Cost(*map(statistics.median, zip(*costs[1:])))


def files(bench: Bench, count: int) -> Rows:
    def write(number: int) -> Cost:
        return bench.turn(tree, call("write_file", path=f"note{number}.txt", content=f"{number}\n"), "Created")

    def command(_: int) -> Cost:
        return bench.turn(tree, call("run_command", command="echo line >> notes.txt; echo ran"), "ran")

    with project(bench.binary, count) as tree:
        yield "start to first request", bench.median(lambda _: bench.run(tree, *ASK, "Go.", to_first_request=True)[0])
        yield "a search", bench.median(lambda _: bench.turn(tree, call("grep_search", pattern="RareFail"), "file0.py"))
        yield "the first command that writes", command(0)
        yield "a later one", bench.median(command)
        yield "a turn with a write", bench.median(write)


def store_conversation(tree: Project, number: int, messages: int) -> Path:
    """Turns of a prompt, a call, its result and an answer, compacted as often as a real window makes them."""
    name = f"20260101-120000-{number:06x}"
    header = {"version": 1, "id": name, "project": str(tree.root.resolve()), "created": "", "title": f"Job {number}"}
    records = [{"type": "header", **header}]
    for turn in range(messages // 4):
        if turn % 10 == 9:
            records.append({"type": "compaction", "messages": [{"role": "user", "content": SENTENCE * 10}]})
        prompt, read = f"Explain part {turn}.", {"id": f"c{turn + 1}", "name": "read_file"}
        records += [
            {"type": "message", "role": "user", "content": prompt, "prompt": prompt},
            {"type": "message", "role": "assistant", "calls": [{**read, "arguments": {"path": f"part{turn}.py"}}]},
            {"type": "message", "role": "tool", "content": SENTENCE * 12, "call": {**read, "ok": True}},
            {"type": "message", "role": "assistant", "content": SENTENCE * 3},
        ]
    path = Path(tree.env["HOME"], f".local/share/space/conversations/{name}.jsonl")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def resume(bench: Bench, tree: Project) -> Cost:
    return bench.median(lambda _: bench.run(tree, *ASK, "--continue", "Go on.", to_first_request=True)[0])


def messages(bench: Bench, count: int) -> Rows:
    with project(bench.binary, 1) as tree:
        log = store_conversation(tree, 0, count)
        yield "resumed, to first request", resume(bench, tree)
        assert "Go on." in log.read_text(), "another conversation was resumed"


def conversations(bench: Bench, count: int) -> Rows:
    def listing(_: int) -> Cost:
        cost, text = bench.run(tree, "sessions", "list")
        assert len(text.splitlines()) == count, text
        return cost

    with project(bench.binary, 1) as tree:
        for number in range(count):
            store_conversation(tree, number, 20)
        yield "listed", bench.median(listing)
        yield "--continue, to first request", resume(bench, tree)


def kilobytes(bench: Bench, count: int) -> Rows:
    def edit(number: int) -> Cost:
        change = call("edit_file", path="data.csv", old_text=f"version {number}", new_text=f"version {number + 1}")
        return bench.turn(tree, change, "Edited")

    with project(bench.binary, 1) as tree:
        lines = [f"{number:012},item {number % 977:03},{number * 7919 % 10**9:09}\n" for number in range(count * 32)]
        lines[len(lines) // 2] = "version 0\n"
        (tree.root / "data.csv").write_text("".join(lines))
        yield "in one file, edited", bench.median(edit)


USUAL_SIZES = {files: 10_000, messages: 1000, conversations: 500, kilobytes: 1024}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=lambda path: Path(path).resolve(), help="a release build of space")
    parser.add_argument("--size", type=float, default=1, help="multiplies every size")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", choices=[group.__name__ for group in USUAL_SIZES])
    options = parser.parse_args()
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    bench, worst = Bench(options.binary, options.runs), 0.0
    print("| size | job | ms | at ten times | ratio | peak MB | at ten times | ratio |\n|---|---|" + "--:|" * 6)
    for group, usual in USUAL_SIZES.items():
        if options.only not in (None, group.__name__):
            continue
        size = max(1, round(usual * options.size))
        for (job, small), (_, large) in zip(list(group(bench, size)), list(group(bench, size * 10))):
            slower, larger = large.seconds / small.seconds, large.megabytes / small.megabytes
            worst = max(worst, slower, larger)
            times = f"{small.seconds * 1000:.0f} | {large.seconds * 1000:.0f} | {slower:.1f}"
            peaks = f"{small.megabytes:.1f} | {large.megabytes:.1f} | {larger:.1f}"
            print(f"| {size:,} {group.__name__} | {job} | {times} | {peaks} |", flush=True)
    return int(worst > WORST_RATIO)


if __name__ == "__main__":
    sys.exit(main())
