"""LangGraph: a thread for each item, checkpointed to SQLite before each step goes on."""

import asyncio
import operator
from typing import Annotated, TypedDict

from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Send


class Item(TypedDict, total=False):
    text: str
    tasks: list[str]
    answers: Annotated[list[str], operator.add]
    result: str


def build(model):
    async def triage(item):
        return {"tasks": await model.triage(item["text"])}

    async def fan_out(item):
        return [Send("crow", {"task": task}) for task in item["tasks"]]

    async def crow(part):
        return {"answers": [await model.check(await model.answer(part["task"]))]}

    async def conclude(item):
        answers = item["answers"]
        return {"result": answers[0] if len(answers) == 1 else await model.check(await model.merge(answers))}

    # Each check shares a node with what it checks. That spares LangGraph checkpoints that the flock makes.
    graph = StateGraph(Item)
    for node in (triage, crow, conclude):
        graph.add_node(node)
    graph.add_edge(START, "triage")
    graph.add_conditional_edges("triage", fan_out, ["crow"])
    graph.add_edge("crow", "conclude")
    graph.add_edge("conclude", END)
    return graph


async def fly(items, model, folder):
    async with AsyncSqliteSaver.from_conn_string(f"{folder}/checkpoints.sqlite") as saver:
        graph = build(model).compile(checkpointer=saver)
        runs = (
            graph.ainvoke({"text": item}, {"configurable": {"thread_id": str(n)}}, durability="sync")
            for n, item in enumerate(items)
        )
        return [state["result"] for state in await asyncio.gather(*runs)]
