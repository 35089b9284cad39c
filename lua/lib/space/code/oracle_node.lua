-- The oracle's harness for JavaScript. It reads a job as JSON, and prints each result as `@@` and JSON.

return [==[
// A script loads this file first, or Node would print what is nested deep as [Object].
if (require.main !== module) return require("util").inspect.defaultOptions.depth = 99;
const fs = require("fs"), path = require("path");
const job = JSON.parse(fs.readFileSync(0, "utf8")), root = process.cwd() + path.sep;
const write = process.stdout.write.bind(process.stdout), emit = (result) => write(`\n@@${JSON.stringify(result)}\n`);
const own = (file) => file.startsWith(root) && !/node_modules|_space_|\[eval/.test(file.slice(root.length));
const relative = (file) => file.slice(root.length).replaceAll(path.sep, "/");
const type = (code) => /^(import|export)\s/m.test(code) ? "module" : "commonjs";
const stdio = ["ignore", job.script ? "pipe" : "ignore", "pipe"];
const node = (code) => [process.execPath, "-r", __filename, `--input-type=${type(code)}`, `--eval=${code}`];
const spawn = ([program, ...args], env) => require("child_process").spawnSync(program, args, {
  cwd: job.cwd || ".", env: { ...process.env, ...env }, encoding: "utf8", timeout: job.seconds * 1000, stdio });

function describe({ status, stderr, error }) {
  if (status === 0) return { kind: "passed", output: "", places: [] };
  if (error) return { kind: "error", output: `It did not run to its end: ${error.code}`, places: [] };
  const log = stderr.replace(/file:\/\/\S+/g, (url) => decodeURI(url.slice(7)));
  const places = log.split(root).slice(1).flatMap((rest) => rest.match(/^.+?:\d+/) ?? []).filter(at => own(root + at));
  const output = log.match(/^\w*Error\b[^]*?(?=\n\s+at )/m)?.[0] ?? `Exit status ${status}. ${log}`;
  const source = job.script.split("\n")[log.match(/\[eval\d*\]:(\d+)/)?.[1] - 1]?.trim();
  return { kind: places.length || output.startsWith("Exit status") ? "error" : "broken", output, places, source };
}

// How often a command ran each line, by `path:line`.
function count(argv) {
  const folder = fs.mkdtempSync(root + "_space_"), result = spawn(argv, { NODE_V8_COVERAGE: folder }), counts = {};
  for (const { url, functions } of fs.readdirSync(folder).flatMap((name) => require(path.join(folder, name)).result)) {
    const file = url.startsWith("file:") ? require("url").fileURLToPath(url) : url;
    const text = own(file) && fs.existsSync(file) ? fs.readFileSync(file, "utf8") : "";
    // The offsets are of no use where a runner has transformed the file.
    if (!text || Math.abs(functions[0].ranges[0].endOffset - text.length) > 1) continue;
    const hits = new Uint32Array(text.length + 1);
    for (const at of functions.flatMap((entry) => entry.ranges)) hits.fill(at.count, at.startOffset, at.endOffset);
    text.split("\n").reduce((offset, line, index) => {
      const key = `${relative(file)}:${index + 1}`, start = line.search(/\w/);
      if (start >= 0 && !/^\s*(\/[/*]|\*)/.test(line)) counts[key] = (counts[key] ?? 0) + hits[offset + start];
      return offset + line.length + 1;
    }, 0);
  }
  return [counts, result];
}

if (job.mode === "run") {
  const result = spawn(node(job.script));
  emit({ ...describe(result), printed: result.stdout?.slice(-4000) ?? "" });
} else if (job.mode === "search") {
  // Each mutant is loaded afresh in this process, which an ES module can't be.
  const modules = require("module").prototype, compile = modules._compile;
  const script = new (require("vm").Script)(`{${job.script}\n}`);
  let end = Date.now() + job.seconds * 1000;
  Object.assign(globalThis, { require });
  for (const [index, mutant] of job.mutants.entries()) {
    const lines = job.sources[mutant.path].split("\n");
    let printed = "", passed = false;
    lines.splice(mutant.line - 1, mutant.last - mutant.line + 1, ...mutant.lines);
    Object.keys(require.cache).forEach((file) => file.includes("node_modules") || delete require.cache[file]);
    modules._compile = function (text, file) {
      return compile.call(this, file === root + mutant.path ? lines.join("\n") : text, file);
    };
    [process.stdout.write, process.exit] = [(text) => printed += text, () => { throw new Error("exit"); }];
    try {
      script.runInThisContext({ timeout: 200 });
      passed = !job.expected || job.expected === printed.trim();
    } catch {}
    emit({ index: index + 1, passed });
    if (Date.now() > (end = passed ? Math.min(end, Date.now() + job.linger * 1000) : end)) break;
  }
  process.reallyExit(0);
} else {
  const beyond = (more, less) => Object.keys(more).filter((place) => more[place] > (less[place] ?? 0));
  const [failing, result] = count(job.failing ?? node(job.script));
  const files = [...new Set(beyond(failing, {}).map((place) => place.replace(/:\d+$/, "")))];
  const list = JSON.stringify(files.filter((file) => !/\b(_*tests?_*|spec)\b/.test(file)).map((file) => root + file));
  const [imported] = count(node(`for (const file of ${list}) import(url.pathToFileURL(file)).catch(() => {})`));
  emit({ outcome: "imported", lines: beyond(imported, {}) });
  emit({ outcome: "failed", lines: beyond(failing, imported), places: job.script ? describe(result).places : [] });
  if (job.all) emit({ outcome: "passed", lines: beyond(count(job.all)[0], failing) });
}
]==]
