"""The stand-in's web search and fetch, which follow a script and keep the real API's rules.

A script is a list of these, in order:

    {"search": QUERY, "pages": [PAGE, ...]}   a PAGE is {"url", "title", "text"}, and perhaps "pdf": true
    {"fetch": PAGE}
    {"say": TEXT, "cite": [WORDS, ...]}       it cites the page that has those words, if it has seen one

A search or a fetch may have an "error" code, or wait: after "pause": true the reply stops with `pause_turn`,
and after "calls": [{"name", "input"}] with `tool_use`. It then runs at the start of the next reply.
"""

import base64
import json
from collections import Counter

from tests.support.stand_in_tools import Malformed, blocks

QUOTED = 150
INSTRUCTIONS = 1700  # tokens


def is_declared(body):
    return any("type" in tool and tool["type"].startswith("web_") for tool in body.get("tools") or ())


def sealed(text):
    return base64.b64encode(text[::-1].encode()).decode()


def opened(sealed):
    return base64.b64decode(sealed).decode()[::-1]


def check(body):
    """Refuses a conversation that leaves a server tool unanswered, or no longer declares it."""
    names, waiting = {tool["name"] for tool in body.get("tools", ())}, set()
    for index, message in enumerate(body["messages"]):
        content = message["content"] if isinstance(message["content"], list) else [{"type": "text"}]
        if waiting and message["role"] == "user" and len(blocks(message, "tool_result")) < len(content):
            raise Malformed(f"messages.{index}: a server tool use was found without its result block")
        for block in content:
            if block["type"] == "server_tool_use":
                if block["name"] not in names or not block["input"]:
                    raise Malformed(f"messages.{index}: no `{block['name']}` tool was provided")
                waiting.add(block["id"])
            waiting.discard(block.get("tool_use_id"))
            if any("url" in each and "encrypted_index" not in each for each in block.get("citations", ())):
                raise Malformed(f"messages.{index}: a citation lacks its `encrypted_index`")
    if body["messages"][-1]["role"] == "assistant" and not waiting:
        raise Malformed("This model does not support assistant message prefill.")


class Turn:
    """One reply. `rounds` has how many of its blocks the model had before it, each time it was run."""

    def __init__(self, body, script):
        self.content, self.rounds, self.stop, self.billed = [], [0], "end_turn", Counter()
        self._body, self._used = body, Counter()
        self._tools = {tool["name"]: tool for tool in body["tools"]}
        lists = (each["content"] for each in body["messages"] if isinstance(each["content"], list))
        self._before = [block for content in lists for block in content]
        uses = [block for block in self._before if block["type"] == "server_tool_use"]
        done = int(uses[-1]["id"].rpartition("_")[2]) if uses else -1
        if uses and not any(block.get("tool_use_id") == uses[-1]["id"] for block in self._before):
            self.rounds = []
            self._run(uses[-1], script[done])
        for place, step in list(enumerate(script))[done + 1 :]:
            if self.stop == "end_turn":
                self._say(step) if "say" in step else self._use(place, step)

    def _use(self, place, step):
        name = "web_search" if "search" in step else "web_fetch"
        if name not in self._tools or self._body.get("tool_choice", {}).get("type") == "none":
            return
        given = {"query": step["search"]} if "search" in step else {"url": step["fetch"]["url"]}
        use = {"type": "server_tool_use", "id": f"srvtoolu_{place}", "name": name, "input": given}
        calls = enumerate(step.get("calls", ()))
        self.content += [
            use,
            *({"type": "tool_use", "id": f"toolu_{place}_{n}", **call} for n, call in calls),
        ]
        if step.get("pause") or step.get("calls"):
            self.stop = "pause_turn" if step.get("pause") else "tool_use"
        else:
            self._run(use, step)

    def _run(self, use, step):
        name, error = use["name"], step.get("error")
        self._used[name] += 1
        known = [*self._before, *self.content, self._body["messages"][0]]
        known = json.dumps([each for each in known if each.get("type") != "server_tool_use"])
        if self._used[name] > self._tools[name].get("max_uses", 100):
            error = "max_uses_exceeded"
        elif "fetch" in step and step["fetch"]["url"] not in known:
            error = "url_not_in_prior_context"
        if error:
            content = {"type": f"{name}_tool_result_error", "error_code": error}
        else:
            content = self._fetched(step["fetch"]) if "fetch" in step else list(map(_listed, step["pages"]))
            self.billed[f"{name}_requests"] += 1
        self.content.append({"type": f"{name}_tool_result", "tool_use_id": use["id"], "content": content})
        self.rounds.append(len(self.content))

    def _fetched(self, page):
        tool = self._tools["web_fetch"]
        text = page["text"][: 4 * tool.get("max_content_tokens", 10**6)]
        source = {"type": "text", "media_type": "text/plain", "data": text}
        if page.get("pdf"):
            source = {"type": "base64", "media_type": "application/pdf", "data": sealed(page["text"])}
        document = {"type": "document", "title": page["title"], "source": source}
        return {"type": "web_fetch_result", "url": page["url"], "content": document}

    def _say(self, step):
        citations = list(filter(None, map(self._citation, step.get("cite", ()))))
        self.content.append(
            {"type": "text", "text": step["say"]} | ({"citations": citations} if citations else {})
        )

    def _citation(self, words):
        results = [each["content"] for each in (*self._before, *self.content) if "web_" in each["type"]]
        fetched = [each["content"] for each in results if isinstance(each, dict) and "content" in each]
        for index, document in enumerate(
            fetched if self._tools.get("web_fetch", {}).get("citations") else ()
        ):
            source = document["source"]
            cited = {"cited_text": words, "document_index": index, "document_title": document["title"]}
            if source["type"] == "base64" and words in opened(source["data"]):
                return {"type": "page_location", "start_page_number": 1, "end_page_number": 2, **cited}
            if (start := source["data"].find(words)) >= 0:
                span = {"start_char_index": start, "end_char_index": start + len(words)}
                return {"type": "char_location", **span, **cited}
        for page in (page for each in results if isinstance(each, list) for page in each):
            if words in opened(page["encrypted_content"]):
                quoted = words[:QUOTED] + "..." * (len(words) > QUOTED)
                cited = {"url": page["url"], "title": page["title"], "encrypted_index": sealed(words[:9])}
                return {"type": "web_search_result_location", "cited_text": quoted, **cited}
        return None


def _listed(page):
    found = {"url": page["url"], "title": page["title"], "encrypted_content": sealed(page["text"])}
    return {"type": "web_search_result", "page_age": None, **found}
