// `space acp` under the official client, which checks each message against the protocol's schema.
//
// npm: @agentclientprotocol/sdk@2.12.1 @modelcontextprotocol/server-everything@2026.8.31

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import { createRequire } from "node:module";
import os from "node:os";
import path from "node:path";
import { Readable, Writable } from "node:stream";
import { test } from "node:test";

const { SPACE_BINARY, SPACE_PACKAGES, PATH } = process.env;
const acp = await import(createRequire(path.join(SPACE_PACKAGES, "index.js")).resolve("@agentclientprotocol/sdk"));
const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

const call = (name, args) => ({ tool_calls: [{ function: { name, arguments: args } }] });
const text = (words) => [{ type: "text", text: words }];

/** A project, a home folder and an Ollama that gives the replies of `script` in turn. */
async function world(t, script) {
  const root = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "space interop ")));
  const [cwd, HOME] = ["project", "home"].map((name) => fs.mkdirSync(path.join(root, name), { recursive: true }));
  const requests = [];
  const model = http.createServer(async (request, response) => {
    const body = Buffer.concat(await request.toArray()).toString();
    if (request.url === "/api/show") return response.end('{"capabilities": ["completion", "tools", "vision"]}');
    if (request.url !== "/api/chat") return response.end('{"models": []}');
    requests.push(JSON.parse(body));
    const message = script.shift();
    response.write(JSON.stringify({ message }) + "\n");
    if (!message.hangs) response.end('{"done": true, "prompt_eval_count": 100, "eval_count": 9}\n');
  });
  await once(model.listen(0, "127.0.0.1"), "listening");
  t.after(() => (model.closeAllConnections(), model.close(), fs.rmSync(root, { recursive: true })));
  const complaints = t.mock.method(console, "error");

  /** Runs `work` against a fresh `space acp`, allowing whatever it asks. */
  async function edit(work, onUpdate = () => {}) {
    const env = { PATH, HOME, OLLAMA_HOST: `127.0.0.1:${model.address().port}` };
    const flags = ["acp", "--model", "scripted:7b", "--tool-protocol", "native"];
    const space = spawn(SPACE_BINARY, flags, { cwd: HOME, env, stdio: ["pipe", "pipe", "inherit"] });
    const [updates, questions, exited] = [[], [], once(space, "exit")];
    const of = (kind) => updates.filter((update) => update.sessionUpdate === kind);
    try {
      return await acp
        .client({ name: "interop" })
        .onNotification("session/update", ({ params }) => void (updates.push(params.update), onUpdate(params)))
        .onRequest("session/request_permission", ({ params }) => {
          questions.push(params.toolCall);
          const { optionId } = params.options.find((option) => option.kind === "allow_once");
          return { outcome: { outcome: "selected", optionId } };
        })
        .connectWith(acp.ndJsonStream(Writable.toWeb(space.stdin), Readable.toWeb(space.stdout)), async (agent) => {
          const { agentCapabilities } = await agent.request("initialize", { protocolVersion: acp.PROTOCOL_VERSION });
          assert.equal(agentCapabilities.loadSession, true);
          return work({ agent, of, questions });
        });
    } finally {
      space.stdin.end();
      assert.deepEqual(await exited, [0, null]);
      assert.equal(complaints.mock.callCount(), 0);
    }
  }
  return { cwd, edit, requests };
}

test("an approved edit with its diff, then the conversation in a new process", async (t) => {
  const change = call("edit_file", { path: "a.txt", old_text: "two", new_text: "2" });
  const { cwd, edit } = await world(t, [{ thinking: "Easy.", ...change }, { content: "Changed it." }]);
  const file = path.join(cwd, "a.txt");
  fs.writeFileSync(file, "one\ntwo\n");
  const sessionId = await edit(async ({ agent, of, questions }) => {
    const { sessionId } = await agent.request("session/new", { cwd, mcpServers: [] });
    const { stopReason } = await agent.request("session/prompt", { sessionId, prompt: text("Use a digit.") });
    const diff = { type: "diff", path: file, oldText: "one\ntwo\n", newText: "one\n2\n" };
    assert.equal(stopReason, "end_turn");
    assert.deepEqual(questions[0].content, [diff]);
    assert.deepEqual(of("tool_call_update").at(-1).content[0], diff);
    assert.equal(of("agent_thought_chunk")[0].content.text, "Easy.");
    assert.equal(of("usage_update")[0].used, 109);
    return sessionId;
  });
  assert.equal(fs.readFileSync(file, "utf8"), "one\n2\n");
  await edit(async ({ agent, of }) => {
    assert.equal((await agent.request("session/list", { cwd })).sessions[0].sessionId, sessionId);
    await agent.request("session/load", { sessionId, cwd, mcpServers: [] });
    assert.equal(of("user_message_chunk")[0].content.text, "Use a digit.");
    assert.equal(of("agent_message_chunk")[0].content.text, "Changed it.");
    await agent.request("session/prompt", { sessionId, prompt: text("/undo") });
    assert.ok(of("available_commands_update")[0].availableCommands.some(({ name }) => name === "undo"));
  });
  assert.equal(fs.readFileSync(file, "utf8"), "one\ntwo\n");
});

test("cancelling in the middle of a reply", async (t) => {
  const { cwd, edit } = await world(t, [{ content: "This goes on and on ", hangs: true }]);
  let resolve;
  const begun = new Promise((done) => (resolve = done));
  const work = async ({ agent }) => {
    const { sessionId } = await agent.request("session/new", { cwd, mcpServers: [] });
    const turn = agent.request("session/prompt", { sessionId, prompt: text("Talk.") });
    await begun;
    await agent.notify("session/cancel", { sessionId });
    assert.equal((await turn).stopReason, "cancelled");
  };
  await edit(work, ({ update }) => update.sessionUpdate === "agent_message_chunk" && resolve());
});

test("an image, and the editor's own MCP server", async (t) => {
  const { cwd, edit, requests } = await world(t, [call("all__echo", { message: "Grüße" }), { content: "Done." }]);
  await edit(async ({ agent, of, questions }) => {
    const mcpServers = [{ name: "all", command: "mcp-server-everything", args: ["stdio"], env: [] }];
    const { sessionId } = await agent.request("session/new", { cwd, mcpServers });
    const prompt = [...text("Use all__echo."), { type: "image", mimeType: "image/png", data: PIXEL }];
    await agent.request("session/prompt", { sessionId, prompt });
    assert.match(of("tool_call_update").at(-1).content[0].content.text, /Echo: Grüße/);
    assert.equal(questions.length, 1);
  });
  assert.deepEqual(requests[0].messages.at(-1).images, [PIXEL]);
});
