"""LangGraph: a thread for each triage and each item, checkpointed to SQLite before each step goes on."""

import operator
from itertools import count
from typing import Annotated, TypedDict

from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Send

from bench.peers.model import in_batches


class Batch(TypedDict, total=False):
    items: list[str]
    plans: list[list[str]]


class Item(TypedDict, total=False):
    tasks: list[str]
    answers: Annotated[list[str], operator.add]
    result: str


def build_triage(model):
    async def triage(batch):
        return {"plans": await model.triage(batch["items"])}

    return StateGraph(Batch).add_node(triage).add_edge(START, "triage").add_edge("triage", END)


def build(model):
    async def fan_out(item):
        return [Send("crow", {"task": task}) for task in item["tasks"]]

    async def crow(part):
        return {"answers": [await model.check(await model.answer(part["task"]))]}

    async def conclude(item):
        answers = item["answers"]
        return {"result": answers[0] if len(answers) == 1 else await model.check(await model.merge(answers))}

    # Each check shares a node with what it checks. That spares LangGraph checkpoints that the flock makes.
    graph = StateGraph(Item)
    for node in (crow, conclude):
        graph.add_node(node)
    graph.add_conditional_edges(START, fan_out, ["crow"])
    graph.add_edge("crow", "conclude")
    graph.add_edge("conclude", END)
    return graph


async def fly(items, model, folder):
    async with AsyncSqliteSaver.from_conn_string(f"{folder}/checkpoints.sqlite") as saver:
        threads = count()

        def runner(graph, given, wanted):
            compiled = graph.compile(checkpointer=saver)

            async def run(value):
                config = {"configurable": {"thread_id": str(next(threads))}}
                return (await compiled.ainvoke({given: value}, config, durability="sync"))[wanted]

            return run

        triage, job = runner(build_triage(model), "items", "plans"), runner(build(model), "tasks", "result")
        return await in_batches(items, triage, job)
