"""What the benchmarks on a large project share: the project, and a fair stopwatch."""

import argparse
import json
import os
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

FILES_A_FOLDER = 40
WORDS = ["account", "buffer", "cache", "client", "config", "error", "field", "index", "item", "limit", "parse", "query"]


def arguments(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("binary", type=lambda path: Path(path).resolve(), help="a release build of space")
    parser.add_argument("--files", type=int, default=100_000)
    parser.add_argument("--runs", type=int, default=9)
    return parser.parse_args()


class Project:
    """A committed git project of source files, about 2 KB each, with a home folder of its own."""

    def __init__(self, folder: Path, binary: Path, files: int) -> None:
        self.root, self.binary = folder / "project", binary
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder / "home")}
        self.root.mkdir()
        (folder / "home").mkdir()
        (self.root / ".gitignore").write_text("build/\n*.log\n*.pyc\n")
        chance = random.Random(1)
        lines = ["    {}_{} = {}({}, {})\n".format(*chance.choices(WORDS, k=5)) for _ in range(2000)]
        for number in range(files):
            group = number // FILES_A_FOLDER
            path = self.root / f"package{group // 50}/module{group}/file{number}.py"
            path.parent.mkdir(parents=True, exist_ok=True)
            rare = "    raise RareFailure\n" if number % 2500 == 0 else ""
            path.write_text(f"def task{number}():\n{''.join(chance.choices(lines, k=50))}{rare}")
        # Git reads again any file that is as new as its index, which would make it look slow.
        time.sleep(1.1)
        git = ["git", "-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"]
        for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Add files"]):
            self.run(*git, *command)

    def run(self, *command: str | Path) -> str:
        options = {"cwd": self.root, "env": self.env, "stdin": subprocess.DEVNULL}
        return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout

    def tool(self, name: str, **parameters: str) -> str:
        return self.run(self.binary, "tools", "run", name, json.dumps(parameters), "--yes")


@contextmanager
def project(binary: Path, files: int) -> Iterator[Project]:
    with tempfile.TemporaryDirectory() as folder:
        yield Project(Path(folder), binary, files)


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def medians(runs: int, *works: Callable[[], object]) -> list[float]:
    """Takes turns, after one round to warm up, so that noise falls on all alike."""
    rounds = [[seconds(work) for work in works] for _ in range(runs + 1)]
    return [statistics.median(times) for times in zip(*rounds[1:])]
