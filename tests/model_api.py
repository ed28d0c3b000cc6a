"""A scripted model API in the dialects of Anthropic, OpenAI (Responses) and Gemini.

A script is a generator that stands in for the model. It yields a `Call` of an MCP tool, is sent
the `Result` as the host passed it on, and returns its last words. The host's side requests, which
offer no tools, do not advance it.
"""

import base64
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Call:
    """A call of a tool, by the name that its server gave it."""

    def __init__(self, tool, /, **arguments):
        self.tool, self.arguments = tool, arguments


@dataclass
class Result:
    text: str
    images: list = field(default_factory=list)


@dataclass
class Tool:
    """A tool as the host offers it to the model."""

    name: str
    description: str
    schema: dict
    namespace: str = ""


def events(*payloads):
    """Server-sent events."""
    named = (f"event: {each['type']}\n" if "type" in each else "" for each in payloads)
    return "".join(f"{name}data: {json.dumps(each)}\n\n" for name, each in zip(named, payloads))


class Anthropic:
    path = "/v1/messages"

    def tools(self, request):
        offered = request.get("tools", [])
        return [Tool(t["name"], t.get("description", ""), t.get("input_schema")) for t in offered]

    def result(self, request, call_id):
        contents = (m["content"] for m in request["messages"] if isinstance(m["content"], list))
        (found,) = (b for blocks in contents for b in blocks if b.get("tool_use_id") == call_id)
        blocks = found.get("content", "")
        if isinstance(blocks, str):
            return Result(blocks)
        images = [base64.b64decode(b["source"]["data"]) for b in blocks if b["type"] == "image"]
        return Result("\n".join(b["text"] for b in blocks if b["type"] == "text"), images)

    def say(self, text, turn):
        delta = {"type": "text_delta", "text": text}
        return self._message({"type": "text", "text": ""}, delta, "end_turn", turn)

    def call(self, tool, arguments, turn):
        block = {"type": "tool_use", "id": turn, "name": tool.name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
        return self._message(block, delta, "tool_use", turn)

    def _message(self, block, delta, reason, turn):
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"msg_{turn}", "type": "message", "role": "assistant", "content": []}
        return events(
            {"type": "message_start", "message": {**message, "model": "scripted", "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
            {"type": "message_stop"},
        )


class OpenAI:
    path = "/v1/responses"

    def tools(self, request):
        return [
            Tool(tool["name"], tool.get("description", ""), tool["parameters"], namespace)
            for offer in request.get("tools", [])
            for namespace in [offer["name"] if "tools" in offer else ""]
            for tool in offer.get("tools", [offer])
            if tool["type"] == "function"
        ]

    def result(self, request, call_id):
        outputs = (item for item in request["input"] if item.get("type") == "function_call_output")
        (parts,) = (item["output"] for item in outputs if item["call_id"] == call_id)
        if isinstance(parts, str):
            return Result(parts)
        urls = (part["image_url"] for part in parts if part["type"] == "input_image")
        images = [base64.b64decode(url.partition(",")[2]) for url in urls]
        return Result("\n".join(part["text"] for part in parts if "text" in part), images)

    def say(self, text, turn):
        content = [{"type": "output_text", "text": text}]
        return self._response({"type": "message", "role": "assistant", "content": content}, turn)

    def call(self, tool, arguments, turn):
        item = {"type": "function_call", "call_id": turn, "name": tool.name}
        namespace = {"namespace": tool.namespace} if tool.namespace else {}
        return self._response({**item, **namespace, "arguments": json.dumps(arguments)}, turn)

    def _response(self, item, turn):
        usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
        return events(
            {"type": "response.created", "response": {"id": f"resp_{turn}"}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": f"resp_{turn}", "usage": usage}},
        )


class Gemini:
    path = ":streamGenerateContent"

    def tools(self, request):
        return [
            Tool(tool["name"], tool.get("description", ""), tool.get("parametersJsonSchema"))
            for offer in request.get("tools", [])
            for tool in offer.get("functionDeclarations", [])
        ]

    def result(self, request, call_id):
        parts = request["contents"][-1]["parts"]
        (found,) = (part["functionResponse"] for part in parts if "functionResponse" in part)
        media = (
            part["inlineData"] for part in parts + found.get("parts", []) if "inlineData" in part
        )
        text = "\n".join(map(str, found["response"].values()))
        return Result(text, [base64.b64decode(each["data"]) for each in media])

    def say(self, text, turn):
        return self._candidate({"text": text})

    def call(self, tool, arguments, turn):
        return self._candidate({"functionCall": {"id": turn, "name": tool.name, "args": arguments}})

    def _candidate(self, part):
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        usage = {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2}
        return events({"candidates": [candidate], "usageMetadata": usage})


class ScriptedModel:
    """Plays a script to the host that connects to `listener`, for the length of a `with` block.

    `requests` holds the body of each request that advanced the script, and `tools` the MCP
    server's tools in the latest one, by their own names. What the script raises is raised again
    when the block ends. With `searches`, it first asks for the tools that the host has held back.
    """

    def __init__(self, dialect, script, listener, server="replhold", searches=False):
        self.searches = searches
        self.dialect, self.script, self.server = dialect, script, server
        self.requests, self.tools = [], {}
        self.finished = False
        self._awaited = self._failure = None
        self._lock = threading.Lock()
        self._http = ThreadingHTTPServer(listener.getsockname(), _Handler, bind_and_activate=False)
        self._http.socket.close()
        self._http.socket, self._http.model = listener, self

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()
        if self._failure:
            raise self._failure

    def answer(self, request):
        with self._lock:
            offered = self.dialect.tools(request)
            if not offered or self.finished:
                return self.dialect.say("Nothing to add.", "aside")
            self.requests.append(request)
            turn = f"call_{len(self.requests)}"
            self.tools = dict(self._own(offered))
            if len(self.requests) == 1 and (search := self._search(request, offered)):
                return self.dialect.call(*search, turn)
            try:
                call = self.script.send(
                    self._awaited and self.dialect.result(request, self._awaited)
                )
                assert call.tool in self.tools, (call.tool, [tool.name for tool in offered])
                self._awaited = turn
                return self.dialect.call(self.tools[call.tool], call.arguments, turn)
            except StopIteration as end:
                words = end.value or "Done."
            except Exception as failure:
                self._failure, words = failure, "The script failed."
            self.finished = True
            return self.dialect.say(words, turn)

    def _search(self, request, offered):
        """Claude Code only names some of a server's tools, until the model asks for them."""
        named = set(re.findall(rf"mcp__{self.server}__\w+", json.dumps(request)))
        named -= {tool.name for tool in offered}
        for tool in offered:
            if tool.name == "ToolSearch" and named and self.searches:
                return tool, {"query": f"select:{','.join(sorted(named))}"}

    def _own(self, offered):
        """Hosts put the server's name before its tools' names, each in its own way."""
        for tool in offered:
            _, is_ours, name = (tool.namespace + tool.name).partition(self.server)
            if is_ours:
                yield name.lstrip("_"), tool


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        model = self.server.model
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if not self.path.partition("?")[0].endswith(model.dialect.path):
            return self.send_error(404)
        answer = model.answer(json.loads(body)).encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *_):
        pass
