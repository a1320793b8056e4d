"""The stand-in's replies as they go over the wire: Anthropic's stream, and OpenAI's chat completions."""

import json
import re

FINISH_REASONS = {
    "end_turn": "stop",
    "max_tokens": "length",
    "refusal": "content_filter",
    "tool_use": "tool_calls",
}
PING = b'event: ping\ndata: {"type": "ping"}\n\n: still here\n\n'
ERROR = b'event: error\ndata: {"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}\n\n'


def pieces(text):
    """Three words at a time."""
    return re.findall(r"(?:\s*\S+){1,3}|\s+", text)


def fragments(use, cut_off):
    """A call's arguments, seven characters at a time. An input that is a string is sent as it stands."""
    text = use["input"] if isinstance(use["input"], str) else json.dumps(use["input"])
    return re.findall(r".{1,7}", text[: len(text) // 2] if cut_off else text, re.DOTALL)


def is_cut_off(reply, block):
    return reply["stop_reason"] == "max_tokens" and block is reply["content"][-1]


def message_events(reply):
    def event(kind, **fields):
        return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()

    usage = reply["usage"]
    first = {"input_tokens": reply.pop("read_at_first", usage["input_tokens"]), "server_tool_use": None}
    begun = {"content": [], "stop_reason": None, "usage": usage | first | {"output_tokens": 1}}
    yield event("message_start", message=reply | begun)
    for index, block in enumerate(reply["content"]):
        if "tool_use_id" in block:
            empty, deltas = {}, []
        elif block["type"] in ("tool_use", "server_tool_use"):
            empty, parts = {"input": {}}, ["", *fragments(block, is_cut_off(reply, block))]
            deltas = [{"type": "input_json_delta", "partial_json": part} for part in parts]
        elif block["type"] == "thinking":
            empty = {"thinking": "", "signature": ""}
            deltas = [{"type": "thinking_delta", "thinking": part} for part in thoughts(block)]
            deltas.append({"type": "signature_delta", "signature": block["signature"]})
        else:
            empty, deltas = (
                {"text": ""},
                [{"type": "text_delta", "text": part} for part in pieces(block["text"])],
            )
            if citations := block.get("citations"):
                empty["citations"] = []
                deltas[:0] = [{"type": "citations_delta", "citation": each} for each in citations]
        yield event("content_block_start", index=index, content_block=block | empty)
        yield from (event("content_block_delta", index=index, delta=delta) for delta in deltas)
        yield event("content_block_stop", index=index)
    stop = {"stop_reason": reply["stop_reason"], "stop_sequence": None}
    totals = usage if "server_tool_use" in usage else {"output_tokens": usage["output_tokens"]}
    yield event("message_delta", delta=stop, usage=totals)
    yield event("message_stop")


def thoughts(block):
    return re.findall(r"\S+\s*", block["thinking"])


def as_message(message):
    if message["role"] == "tool":
        return {"role": "user", "content": [{"type": "tool_result", "content": message["content"]}]}
    uses = [{"type": "tool_use", **call["function"]} for call in message.get("tool_calls", ())]
    return {"role": message["role"], "content": uses or message["content"]}


def as_messages_request(body):
    """A chat completion's request, in the terms of the Messages API."""
    format = body.get("response_format", {}).get("json_schema")
    return {
        "model": body["model"],
        "max_tokens": body.get("max_tokens") or body["max_completion_tokens"],
        "system": "".join(each["content"] for each in body["messages"] if each["role"] == "system"),
        "messages": [as_message(each) for each in body["messages"] if each["role"] != "system"],
        "tools": body.get("tools"),  # `tool_choice` is ignored, as Ollama does
        "output_config": {"format": format},
    }


def completion_events(reply, ollama, with_usage):
    """Ollama sends each call whole, and has its own name for thinking."""
    fingerprint = "fp_ollama" if ollama else None

    def event(choices, **fields):
        chunk = {"model": reply["model"], "system_fingerprint": fingerprint, "choices": choices, **fields}
        return f"data: {json.dumps(chunk)}\n\n".encode()

    def said(finish_reason=None, **delta):
        return event([{"index": 0, "delta": delta, "finish_reason": finish_reason}])

    yield said(role="assistant", content="")
    index = 0
    for block in reply["content"]:
        if block["type"] == "thinking":
            field = "reasoning" if ollama else "reasoning_content"
            yield from (said(**{field: part}) for part in thoughts(block))
        elif block["type"] == "text":
            yield from (said(content=piece) for piece in pieces(block["text"]))
        else:
            parts = fragments(block, is_cut_off(reply, block))
            first, *rest = ["".join(parts)] if ollama else ["", *parts]
            function = {"name": block["name"], "arguments": first}
            yield said(
                tool_calls=[{"index": index, "id": block["id"], "type": "function", "function": function}]
            )
            yield from (said(tool_calls=[{"index": index, "function": {"arguments": part}}]) for part in rest)
            index += 1
    yield said(FINISH_REASONS.get(reply["stop_reason"], reply["stop_reason"]))
    if with_usage:
        usage = reply["usage"]
        yield event(
            [], usage={"prompt_tokens": usage["input_tokens"], "completion_tokens": usage["output_tokens"]}
        )
    yield b"data: [DONE]\n\n"
