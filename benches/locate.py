#!/usr/bin/env python3
"""Measures, without a model, how often the code that a change touched is among the regions sent for its request.

A source is a git repository, whose commit messages are the requests and whose parent commits are the trees, or a JSON
list of tasks: {"name", "prompt", "files": {path: text}, "solved": {path: text after the change}}.
A case counts if it changes lines of a named definition outside tests. It is a hit if one such definition, or a window
of it, is sent. "line" is stricter: a changed line is inside what is sent. A token is counted as 3.5 bytes.
The Lua under test is this checkout's, whichever binary runs it.
"""

import argparse
import difflib
import json
import os
import re
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from large_tree import medians, project

LUA = Path(__file__).resolve().parent.parent / "lua"
BYTES_A_TOKEN = 3.5
SOURCE = re.compile(r"\.(py|js|ts|rs|go|lua)$")
TEST = re.compile(r"(^|[/_.-])(tests?|examples?)[/_.-]|\.d\.ts$")
MAX_FILES, MAX_LINES = 3, 60
LARGE_REQUESTS = ["hi", "Why does task77777 fail?", "RareFailure is raised when the account cache has a query error"]
TOOL = """
local excerpts = require("space.excerpts")
local locate, regions, testing = require("space.code.locate"), require("space.code.regions"), require("space.testing")
return {
  description = "Rank regions, and compare them with a change.",
  risk = "shell",
  parameters = { { name = "case", type = "string" } },
  run = function(args)
    local case, targets, failures = space.json.decode(args.case), {}, nil
    for path, lines in pairs(case.changed) do
      for _, region in ipairs(regions.of(path)) do
        for _, line in ipairs(lines) do
          if region.name and not region.is_test and region.first <= line and line <= region.last then
            table.insert(targets, { path = path, first = region.first, last = region.last, line = line })
          end
        end
      end
    end
    local command = case.failures and testing.detect()[1]
    if command then
      failures = testing.run(command).failures
    end
    local ranked = locate.rank(case.request, { failures = failures })
    local picked = excerpts.pick(ranked, case.bytes)
    local function place(list, by_line)
      for index, region in ipairs(list) do
        for _, target in ipairs(targets) do
          local first, last = by_line and target.line or target.first, by_line and target.line or target.last
          if region.path == target.path and region.first <= last and first <= region.last then
            return index
          end
        end
      end
      return 0
    end
    return {
      counts = #targets > 0,
      rank = place(ranked),
      sent = place(picked) > 0,
      line = place(picked, true) > 0,
      bytes = #excerpts.describe(picked),
    }
  end,
}
"""
Case = tuple[str, str, dict[str, list[int]]]


def git(folder: Path, *arguments: str) -> str:
    done = subprocess.run(["git", "-C", folder, *arguments], check=True, capture_output=True)
    return done.stdout.decode(errors="replace")


def changed_lines(before: str, after: str) -> list[int]:
    """Lines of the old text. An insertion counts as a change of the line above it."""
    lines: list[int] = []
    for tag, first, last, _, _ in difflib.SequenceMatcher(None, before.split("\n"), after.split("\n")).get_opcodes():
        if tag != "equal":
            lines += range(first + 1, last + 1) or [first]
    return lines


def is_source(path: str) -> bool:
    return bool(SOURCE.search(path)) and not TEST.search(path)


def task_cases(source: Path, root: Path) -> Iterator[Case]:
    for task in json.loads(source.read_text()):
        shutil.rmtree(root, ignore_errors=True)
        for path, text in task["files"].items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(text.encode())
        git(root, "init", "-q")
        solved = {path: text for path, text in task.get("solved", {}).items() if is_source(path)}
        changed = {path: changed_lines(task["files"].get(path, ""), text) for path, text in solved.items()}
        yield task["name"], task["prompt"], changed


def commit_cases(source: Path, root: Path) -> Iterator[Case]:
    """The newest commits that change a few lines in a few source files, whatever their messages say."""
    git(source, "clone", "-q", "--shared", "--no-checkout", ".", str(root))
    for record in git(root, "log", "-1500", "--no-merges", "--format=%x00%H%x01%B%x01", "--numstat").split("\0")[1:]:
        commit, message, stats = record.split("\x01")
        rows = [row.split("\t") for row in stats.strip().splitlines()]
        sizes = {path: int(added) + int(removed) for added, removed, path in rows if is_source(path) and added != "-"}
        is_small = 0 < len(sizes) <= MAX_FILES and sum(sizes.values()) <= MAX_LINES
        if is_small and git(root, "log", "-1", "--format=%P", commit).strip():
            git(root, "checkout", "-qf", commit + "^")
            paths = git(root, "diff", "--name-only", "--no-renames", "--diff-filter=M", "HEAD", commit, "--", *sizes)
            versions = ("HEAD", commit)
            texts = {path: [git(root, "show", f"{at}:{path}") for at in versions] for path in paths.splitlines()}
            yield commit[:8], message.strip(), {path: changed_lines(*pair) for path, pair in texts.items()}


def install(home: Path) -> None:
    config = home / ".config/space"
    (config / "tools").mkdir(parents=True)
    shutil.copytree(LUA / "lib/space/code", config / "lib/space/code")
    shutil.copy(LUA / "tools/find_code.lua", config / "tools")
    (config / "tools/bench_locate.lua").write_text(TOOL)


def measure(options: argparse.Namespace, source: Path) -> Iterator[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        home, root = Path(folder, "home"), Path(folder, "project")
        install(home)
        env = {"PATH": os.environ["PATH"], "HOME": str(home)}
        for name, request, changed in (commit_cases if source.is_dir() else task_cases)(source, root):
            if not changed:
                continue
            case = {"request": request, "changed": changed, "bytes": options.bytes, "failures": options.failures}
            command = [options.binary, "tools", "run", "bench_locate", json.dumps({"case": json.dumps(case)}), "--yes"]
            result = json.loads(subprocess.run(command, cwd=root, env=env, check=True, stdout=subprocess.PIPE).stdout)
            if result["counts"]:
                if options.verbose:
                    print(f"  {name:28} rank {result['rank']:2} sent {result['sent']:d}  {request[:70]!r}")
                yield result


def report(label: str, results: list[dict[str, Any]]) -> None:
    counts = {
        "sent": sum(result["sent"] for result in results),
        "line": sum(result["line"] for result in results),
        "top-1": sum(result["rank"] == 1 for result in results),
        "top-3": sum(1 <= result["rank"] <= 3 for result in results),
    }
    shares = "  ".join(f"{name} {count:3} ({count / max(len(results), 1):.0%})" for name, count in counts.items())
    tokens = [result["bytes"] / BYTES_A_TOKEN for result in results] or [0]
    cost = f"tokens: mean {statistics.mean(tokens):.0f}, most {max(tokens):.0f}"
    print(f"{label[-32:]:32} {len(results):3} cases  {shares}  {cost}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=lambda path: Path(path).resolve(), help="a release build of space")
    parser.add_argument("sources", nargs="*", type=lambda path: Path(path).resolve())
    parser.add_argument("--cases", type=int, default=40, help="the most from each source")
    parser.add_argument("--bytes", type=int, default=3500)
    parser.add_argument("--failures", action="store_true", help="run each project's tests, and pass on what fails")
    parser.add_argument("--files", type=int, help="time find_code in a generated project of so many files")
    parser.add_argument("--verbose", action="store_true")
    options, everything = parser.parse_intermixed_args(), []
    for source in options.sources:
        results = list(islice(measure(options, source), options.cases))
        report(str(source), results)
        everything += results
    if len(options.sources) > 1:
        report("all", everything)
    if options.files:
        with project(options.binary, options.files) as tree:
            install(Path(tree.env["HOME"]))
            for request in LARGE_REQUESTS:
                find = partial(tree.tool, "find_code", query=request)
                print(f"{medians(3, find)[0]:.2f} s  {request}  ->  {find().splitlines()[0]}")


if __name__ == "__main__":
    main()
