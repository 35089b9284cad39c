#!/usr/bin/env python3
"""Times a checkpoint against `git status` on a large project. Fails past 2 times.

A command that may write takes two checkpoints, one before it and one after. So one checkpoint is half of what such a
command costs beyond a read-only one, which takes none.
"""

import sys
from functools import partial

from large_tree import arguments, medians, project, seconds

GOAL = 2


def main() -> int:
    options = arguments(__doc__)
    with project(options.binary, options.files) as tree:
        writing = partial(tree.tool, "run_command", command="echo line >> notes.txt")
        reading = partial(tree.tool, "run_command", command="echo line")
        print(f"first checkpoint  {seconds(writing):.3f} s")
        written, read, status = medians(options.runs, writing, reading, partial(tree.run, "git", "status", "--short"))
        assert "notes.txt" in tree.run(options.binary, "undo"), "the command's change was not recorded"
    checkpoint = (written - read) / 2
    print(f"later checkpoint  {checkpoint:.3f} s  git status {status:.3f} s  {checkpoint / status:.2f}x")
    print(f"whole command     {written:.3f} s  read-only command {read:.3f} s")
    return int(checkpoint / status > GOAL)


if __name__ == "__main__":
    sys.exit(main())
