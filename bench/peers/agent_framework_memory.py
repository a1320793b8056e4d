"""Microsoft Agent Framework: a workflow for each item, with nothing stored."""

from typing import Never

from agent_framework import Executor, WorkflowBuilder, WorkflowContext, handler

from bench.peers.model import in_batches


class Step(Executor):
    def __init__(self, id, model):
        super().__init__(id=id)
        self.model = model


class Route(Step):
    @handler
    async def route(self, tasks: list[str], context: WorkflowContext[list[str] | str]) -> None:
        await context.send_message(tasks if len(tasks) > 1 else tasks[0])


class Solo(Step):
    @handler
    async def answer(self, task: str, context: WorkflowContext[Never, str]) -> None:
        await context.yield_output(await self.model.check(await self.model.answer(task)))


class Crow(Step):
    @handler
    async def answer(self, tasks: list[str], context: WorkflowContext[str]) -> None:
        await context.send_message(await self.model.check(await self.model.answer(tasks[int(self.id)])))


class Elder(Step):
    @handler
    async def merge(self, answers: list[str], context: WorkflowContext[Never, str]) -> None:
        await context.yield_output(await self.model.check(await self.model.merge(answers)))


def build(model):
    route, crows = Route("route", model), [Crow(str(seat), model) for seat in range(3)]
    builder = WorkflowBuilder(start_executor=route)
    builder.add_edge(route, Solo("solo", model), condition=lambda plan: isinstance(plan, str))
    return builder.add_fan_out_edges(route, crows).add_fan_in_edges(crows, Elder("elder", model)).build()


async def fly(items, model, folder):
    async def job(tasks):  # a workflow runs one input at a time, so each item has its own
        return (await build(model).run(tasks)).get_outputs()[0]

    return await in_batches(items, model.triage, job)
