"""The stand-in's tool calls, and the conversations that the real servers refuse."""

import base64
import hashlib
import json
import re

TOOL_TOKENS = 350
NAME = re.compile(r"[a-zA-Z0-9_-]+")


class Malformed(Exception):
    """Its words are those of the 400."""


def blocks(message, kind):
    content = message["content"]
    return [block for block in content if block["type"] == kind] if isinstance(content, list) else []


def tool_uses(body, steps):
    """The calls of the step that the conversation has reached, if the request allows any."""
    done = sum(bool(blocks(message, "tool_use")) for message in body["messages"])
    if not body.get("tools") or body.get("tool_choice", {}).get("type") == "none" or done >= len(steps):
        return []
    return [
        {
            "type": "tool_use",
            "id": f"toolu_{done:012}{place:012}",
            "name": call["name"],
            "input": call["input"],
        }
        for place, call in enumerate(steps[done])
    ]


def thinking_block(body, messages, thinking):
    """Its signature covers all that came before it, as Sonnet 5.6's does."""
    signed = json.dumps([body.get("system"), body.get("tools"), as_read(messages), thinking], sort_keys=True)
    signature = base64.b64encode(hashlib.shake_128(signed.encode()).digest(300)).decode()
    return {"type": "thinking", "thinking": thinking, "signature": signature}


def as_read(messages):
    return [
        message | {"content": [*map(block_as_read, content)]}
        if isinstance(content := message["content"], list)
        else message
        for message in messages
    ]


def block_as_read(block):
    """Without its signature or a mark for the cache, which are not billed as text."""
    return {name: value for name, value in block.items() if name not in ("signature", "cache_control")}


def is_plain_object(schema):
    return schema.get("type") == "object" and not schema.keys() & {"oneOf", "allOf", "anyOf"}


def check_messages(body, thinks):
    messages, seen, unanswered = body["messages"], set(), []
    if body.get("tool_choice", {}).get("type") in ("any", "tool"):
        raise Malformed("tool_choice: forced tool use is not supported for this model")
    for place, tool in enumerate(body.get("tools", ())):
        if not NAME.fullmatch(tool["name"]):
            raise Malformed(f"tools.{place}.custom.name: String should match pattern")
        if "type" not in tool and not is_plain_object(tool["input_schema"]):
            raise Malformed(f"tools.{place}.custom.input_schema: must be an object, with no oneOf or anyOf")
    for index, message in enumerate(messages):
        uses, results = blocks(message, "tool_use"), blocks(message, "tool_result")
        if (uses or results) and not body.get("tools"):
            raise Malformed("Requests which include `tool_use` or `tool_result` blocks must define `tools`.")
        if sorted(result["tool_use_id"] for result in results) != unanswered:
            raise Malformed(
                f"messages.{index}: each `tool_use` must have a `tool_result` in the next message"
            )
        if results and (message["role"] != "user" or message["content"][: len(results)] != results):
            raise Malformed(f"messages.{index}: `tool_result` blocks must open a user message")
        if any(result.get("is_error") and not result["content"] for result in results):
            raise Malformed(f"messages.{index}: content cannot be empty if `is_error` is true")
        if any(not block["text"] for block in blocks(message, "text")) or message["content"] == []:
            raise Malformed(f"messages.{index}: text content blocks must be non-empty")
        for use in uses:
            if use["id"] in seen or not NAME.fullmatch(use["id"]) or not isinstance(use["input"], dict):
                raise Malformed(f"messages.{index}: invalid or repeated `tool_use`")
            seen.add(use["id"])
        if uses and thinks and message["content"][0]["type"] != "thinking":
            raise Malformed(f"messages.{index}: expected `thinking` before `tool_use`")
        for block in blocks(message, "thinking"):
            if block != thinking_block(body, messages[:index], block["thinking"]):
                raise Malformed(f"messages.{index}: invalid `signature` in `thinking` block")
        unanswered = sorted(use["id"] for use in uses)
    if unanswered:
        raise Malformed("`tool_use` ids were found without `tool_result` blocks immediately after")


def check_completion(body, thinks):
    for function in (tool["function"] for tool in body.get("tools", ())):
        if not is_plain_object(function["parameters"]) or "properties" not in function["parameters"]:
            raise Malformed(f"Invalid schema for function '{function['name']}': it must be a plain object")
    unanswered = set()
    for message in body["messages"]:
        if message["role"] == "tool":
            if message["tool_call_id"] not in unanswered:
                raise Malformed("messages with role 'tool' must be a response to a message with 'tool_calls'")
            unanswered.remove(message["tool_call_id"])
            continue
        if unanswered:
            break
        for call in message.get("tool_calls", ()):
            if not isinstance(json.loads(call["function"]["arguments"]), dict) or call["id"] in unanswered:
                raise Malformed("invalid tool call arguments")
            unanswered.add(call["id"])
        if unanswered and thinks and not message.get("reasoning_content"):
            raise Malformed("Missing `reasoning_content` field in the assistant message")
    if unanswered:
        raise Malformed("An assistant message with 'tool_calls' must be followed by tool messages")
