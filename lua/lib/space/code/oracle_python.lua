-- The oracle's harness for Python. It reads a job as JSON, and prints each result as `@@` and JSON.

return [==[
import ast, contextlib, dis, functools, gc, importlib.machinery, io, json, os, random, signal, sys, time
import traceback, types
job = json.loads(sys.stdin.buffer.read())
script = job.get("script", "").split("\n") + [""]
root, report, began = os.getcwd() + os.sep, os.fdopen(os.dup(1), "w"), time.time()
os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
sys.path[:0] = [root, root + "src"] + [root + folder for folder in job["paths"]]
executed, deadline, failure = set(), began + 10, {"places": []}

def emit(**result):
    print("@@" + json.dumps(result), file=report, flush=True)

@functools.lru_cache(None)
def own(name):
    path = os.path.abspath(name)
    if path.startswith(root) and os.path.isfile(path) and "site-packages" not in path and "_space_harness" not in path:
        return path[len(root):].replace(os.sep, "/")

def trace(frame, event, _):
    path = own(frame.f_code.co_filename)
    if path and event == "line":
        executed.add("%s:%d" % (path, frame.f_lineno))
        if time.time() > deadline:
            raise TimeoutError("it did not end in time")
    return trace if path else None

def run_script(only_imports=False):
    printed = io.StringIO()
    failure.update(kind="passed", output="", places=[])
    try:
        body = ast.parse(job["script"], "<script>").body
        body = [node for node in body if not only_imports or isinstance(node, (ast.Import, ast.ImportFrom))]
        with contextlib.redirect_stdout(printed):  # Each value is printed, as in the REPL.
            exec(compile(ast.Interactive(body), "<script>", "single"), {"__name__": "__main__"})
    except BaseException as error:
        frames = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
        frames += [(error.filename or "", error.lineno or 1)] if isinstance(error, SyntaxError) else []
        places = ["%s:%d" % (own(name), line) for name, line in reversed(frames) if own(name)]
        source = next((script[line - 1].strip() for name, line in reversed(frames) if name == "<script>"), "")
        if not isinstance(error, SystemExit) or error.code:
            output = "%s: %s" % (type(error).__name__, error)
            failure.update(kind="error" if places else "broken", output=output, places=places, source=source)
    text = failure["printed"] = printed.getvalue()[-4000:]
    return failure["kind"] == "passed" and job.get("expected", text.strip()) == text.strip()

def load(use):
    """Imports the tests, and calls `use` with those that have to pass and the others, each a function."""
    def split(cases, name, run):
        is_target = lambda case: any(name(case) == id or name(case).startswith(id + "::") for id in job["ids"])
        use(*([functools.partial(run, case) for case in cases if is_target(case) == side] for side in (True, False)))
    if "script" in job:
        run_script(only_imports=True)
        use([run_script], [])
    elif job["runner"] == "pytest":
        import pytest, _pytest.runner
        run = lambda item: all(step.passed for step in _pytest.runner.runtestprotocol(item, log=False))
        class Plugin:
            def pytest_runtestloop(self, session):
                split(session.items, lambda item: item.config.cwd_relative_nodeid(item.nodeid), run)
        pytest.main(["--assert=plain", "--tb=native", "--capture=sys"] + job["args"], [Plugin()])
    else:
        import unittest
        flat = lambda suite: sum(map(flat, suite), []) if isinstance(suite, unittest.TestSuite) else [suite]
        run = lambda case: unittest.TestSuite([case]).run(unittest.TestResult()).wasSuccessful()
        loader = unittest.TestLoader()
        suite = loader.loadTestsFromNames(job["args"]) if job["args"] else loader.discover(job["paths"][0])
        split(flat(suite), lambda case: case.id(), run)

def cover(targets, others):
    global deadline
    emit(outcome="imported", lines=list(executed))
    end, first_run, cached = time.time() + job["seconds"], None, set()
    for test in targets[:1] + targets + random.Random(0).sample(others, len(others)):
        if time.time() < end or test in targets[:1]:
            executed.clear()
            deadline = time.time() + job["seconds"]
            sys.settrace(trace)
            passed = test()
            sys.settrace(None)
            if first_run is None:
                first_run = set(executed)
            elif passed or test in targets:
                # What only the first run executes fills a cache, on which every later run relies.
                cached = first_run - executed if targets and test is targets[0] else cached
                outcome = "passed" if passed else "failed"
                emit(outcome=outcome, lines=list(executed | cached), places=failure["places"])
    os._exit(0)

def fork(seconds, work):
    child = os.fork()
    if child == 0:
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.setitimer(signal.ITIMER_REAL, seconds)
            work()
        finally:
            os._exit(1)
    return child

def judge(targets, _=None):
    os._exit(0 if targets and all(test() for test in targets) else 1)

def nested(code):
    return [code] + [inner for part in code.co_consts if isinstance(part, types.CodeType) for inner in nested(part)]

def attempt(mutant, holders, targets):
    """Swaps the code of the live functions that hold the line. Without any, imports the project again."""
    path, lines = mutant["path"], job["sources"][mutant["path"]].split("\n")
    lines[mutant["line"] - 1:mutant["last"]] = mutant["lines"]
    if holders:
        # Compiling a whole file takes longer than most tests, so only the top-level statement is compiled.
        start = max(end for end in job["ends"][path] if end < mutant["line"])
        after = len(job["sources"][path].split("\n")) - min(end for end in job["ends"][path] if end >= mutant["last"])
        part, future = "\n" * start + "\n".join(lines[start:len(lines) - after]), holders[0].__code__.co_flags & 1 << 24
        codes = {(c.co_firstlineno, c.co_name): c for c in nested(compile(part, root + path, "exec", future))}
        with contextlib.suppress(KeyError, ValueError):
            for function in holders:
                function.__code__ = codes[function.__code__.co_firstlineno, function.__code__.co_name]
            judge(targets)
    module = compile("\n".join(lines), root + path, "exec")
    signal.setitimer(signal.ITIMER_REAL, signal.getitimer(signal.ITIMER_REAL)[0] + 2 * job["loading"])
    for name in [name for name, loaded in list(sys.modules.items()) if own(str(getattr(loaded, "__file__", "")))]:
        del sys.modules[name]
    loader, get_code = importlib.machinery.SourceFileLoader, importlib.machinery.SourceFileLoader.get_code
    loader.get_code = lambda self, name: module if own(self.path) == path else get_code(self, name)
    load(judge)

def search(targets, _):
    sys.settrace(None)
    body = lambda code: [line for _, line in dis.findlinestarts(code) if line and line > code.co_firstlineno]
    live = [item for item in gc.get_objects() if type(item) is types.FunctionType and own(item.__code__.co_filename)]
    functions = [(function, own(function.__code__.co_filename), body(function.__code__)) for function in live]
    @functools.lru_cache(None)
    def holders(path, line):  # Swapping code comes too late for a line that ran on import.
        around = [item for item, at, body in functions if at == path and body and min(body) <= line <= max(body)]
        return [] if "%s:%d" % (path, line) in executed else around
    paths = job["sources"].keys() & {path for _, path, _ in functions}
    job["ends"] = {path: [0] + [node.end_lineno for node in ast.parse(job["sources"][path]).body] for path in paths}
    gc.freeze()
    start, job["loading"] = time.time(), time.time() - began
    if os.waitpid(fork(10, lambda: judge([lambda: targets and all([test() for test in targets])])), 0)[1] == 0:
        os._exit(0)  # The failure doesn't show here, so nothing that passed here would mean anything.
    limit, end = min(0.2 + 2 * (time.time() - start), 10), began + job["seconds"]
    waiting, running = [(i, m, holders(m["path"], m["line"])) for i, m in enumerate(job["mutants"], 1)], {}
    waiting.sort(key=lambda entry: entry[0] * (1 if entry[2] else 5))  # Importing again takes several times as long.
    while running or waiting and time.time() < end:
        if waiting and time.time() < end and len(running) < 2:
            index, mutant, live = waiting.pop(0)
            running[fork(limit, lambda: attempt(mutant, live, targets))] = index
        else:
            child, status = os.wait()
            emit(index=running.pop(child), passed=status == 0)
            end = min(end, time.time() + job["linger"]) if status == 0 else end
    os._exit(0)

if job["mode"] == "run":
    run_script()
    emit(**failure)
else:
    sys.settrace(trace)
    load(cover if job["mode"] == "cover" else search)
]==]
