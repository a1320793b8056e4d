"""The stand-in's replies as they go over the wire: Anthropic's stream, and OpenAI's chat completions."""

import json
import re

FINISH_REASONS = {"end_turn": "stop", "max_tokens": "length", "refusal": "content_filter"}
PING = b'event: ping\ndata: {"type": "ping"}\n\n: still here\n\n'
ERROR = b'event: error\ndata: {"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}\n\n'


def pieces(text):
    """Three words at a time."""
    return re.findall(r"(?:\s*\S+){1,3}|\s+", text)


def message_events(reply, thoughts):
    def event(kind, **fields):
        return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()

    usage = reply["usage"]
    begun = {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 1}}
    yield event("message_start", message=reply | begun)
    for index, block in enumerate(reply["content"]):
        kind = block["type"]
        yield event("content_block_start", index=index, content_block=block | {kind: ""})
        for piece in pieces(block["text"]) if kind == "text" else ["Hm. "] * thoughts:
            yield event("content_block_delta", index=index, delta={"type": f"{kind}_delta", kind: piece})
        yield event("content_block_stop", index=index)
    stop = {"stop_reason": reply["stop_reason"], "stop_sequence": None}
    yield event("message_delta", delta=stop, usage={"output_tokens": usage["output_tokens"]})
    yield event("message_stop")


def as_messages_request(body):
    """A chat completion's request, in the terms of the Messages API."""
    format = body.get("response_format", {}).get("json_schema")
    return {
        "model": body["model"],
        "max_tokens": body.get("max_tokens") or body["max_completion_tokens"],
        "system": "".join(each["content"] for each in body["messages"] if each["role"] == "system"),
        "messages": [each for each in body["messages"] if each["role"] != "system"],
        "output_config": {"format": format},
    }


def completion_events(reply, thoughts, fingerprint, with_usage):
    def event(choices, **fields):
        chunk = {"model": reply["model"], "system_fingerprint": fingerprint, "choices": choices, **fields}
        return f"data: {json.dumps(chunk)}\n\n".encode()

    def said(finish_reason=None, **delta):
        return event([{"index": 0, "delta": delta, "finish_reason": finish_reason}])

    yield said(role="assistant", content="")
    yield from [said(reasoning="Hm. ")] * thoughts
    yield from (said(content=piece) for piece in pieces(reply["content"][-1]["text"]))
    yield said(FINISH_REASONS.get(reply["stop_reason"], reply["stop_reason"]))
    if with_usage:
        usage = reply["usage"]
        yield event(
            [], usage={"prompt_tokens": usage["input_tokens"], "completion_tokens": usage["output_tokens"]}
        )
    yield b"data: [DONE]\n\n"
