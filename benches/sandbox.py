#!/usr/bin/env python3
"""The cost of one sandboxed `true`, as a ratio to bubblewrap with the same kinds of namespaces and mounts."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TOOL = """return {
  description = "Runs a program many times.",
  risk = "shell",
  parameters = { { name = "program", type = "string" }, { name = "count", type = "integer" } },
  run = function(args)
    for _ = 1, args.count do
      assert(space.process.run({ args.program }).code == 0)
    end
  end,
}
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", nargs="?", default="target/release/space")
    parser.add_argument("--count", type=int, default=200, help="commands in each round")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    binary, count = Path(options.binary).resolve(), options.count
    if not shutil.which("bwrap"):
        sys.exit("This needs bubblewrap: install it, so that bwrap is on PATH.")

    with tempfile.TemporaryDirectory() as folder:
        project, home = Path(folder, "project"), Path(folder, "home")
        (home / ".config/space/tools").mkdir(parents=True)
        (home / ".config/space/tools/repeat_program.lua").write_text(TOOL)
        env = {"PATH": os.environ["PATH"], "HOME": str(home)}
        subprocess.run(["git", "init", "-q", project], env=env, check=True)
        # space doesn't know it by this name, so it gets the writable sandbox and a checkpoint.
        unknown = shutil.copy(shutil.which("true") or "/bin/true", project / "unknown")

        def seconds(command: list[str]) -> float:
            began = time.perf_counter()
            done = subprocess.run(
                command, cwd=project, env=env, stdin=subprocess.DEVNULL, capture_output=True, check=False
            )
            elapsed = time.perf_counter() - began
            if done.returncode or b"sandbox" in done.stderr:
                sys.exit(f"{command[0]} did not run in a full sandbox: {done.stderr.decode()[:500]}")
            return elapsed

        def space(program: str, times: int) -> float:
            arguments = json.dumps({"program": program, "count": times})
            return seconds([str(binary), "tools", "run", "repeat_program", arguments, "--allow-run"])

        bwrap = ["bwrap", "--unshare-all", "--die-with-parent", "--new-session", "--ro-bind", "/", "/"]
        bwrap += ["--dev", "/dev", "--proc", "/proc"]
        bwrap += ["--tmpfs", "/tmp", "--bind", str(project), str(project), "true"]
        cases = {
            "bubblewrap": lambda: sum(seconds(bwrap) for _ in range(count)) / count,
            "space, the first command": lambda: space("true", 1) - space("true", 0),
            "space, read-only": lambda: (space("true", count + 1) - space("true", 1)) / count,
            "space, writable, with its checkpoint": lambda: (
                (space(str(unknown), count + 1) - space(str(unknown), 1)) / count
            ),
        }
        rounds = [{name: measure() for name, measure in cases.items()} for _ in range(options.rounds)]

    medians = {name: statistics.median(times[name] for times in rounds) for name in cases}
    for name, median in medians.items():
        print(f"{name:38} {median * 1000:6.2f} ms  {median / medians['bubblewrap']:5.2f}x")


if __name__ == "__main__":
    main()
