"""An Ollama on loopback that answers each prompt with one call, if it has one for it, and then with words."""

import json
import threading
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MODEL = "bench:7b"
FACTS = {
    "models": [{"name": MODEL}],
    "capabilities": ["completion", "tools"],
    "model_info": {"general.architecture": "llama", "general.parameter_count": 7e9, "llama.context_length": 32768},
}

Message = dict[str, object]


def call(name: str, **arguments: object) -> Message:
    return {"tool_calls": [{"function": {"name": name, "arguments": arguments}}]}


class Server(ThreadingHTTPServer):
    """`reply` gets a request's last message. `asked` holds the time of each request to the model."""

    def __init__(self, reply: Callable[[Message], Message]) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.reply = reply
        self.asked: list[float] = []
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    server: Server

    def log_message(self, *_: object) -> None:
        pass

    def do_POST(self) -> None:
        arrived = time.perf_counter()
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = FACTS
        if self.path == "/api/chat":
            self.server.asked.append(arrived)
            request = json.loads(body)
            # A warm-up and a request for a summary are no step of a turn.
            is_step = request.get("tools") and request["options"].get("num_predict") != 1
            message = self.server.reply(request["messages"][-1]) if is_step else {"content": "We talked."}
            answer = {"message": message, "done": True, "done_reason": "stop", "prompt_eval_count": len(body) // 4}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode() + b"\n")

    do_GET = do_POST
