"""The SDK calls as its manual has them, and nothing else."""

import asyncio

from bench.peers.model import in_batches


async def fly(items, model, folder):
    async def crow(task):
        return await model.check(await model.answer(task))

    async def job(tasks):
        answers = await asyncio.gather(*map(crow, tasks))
        return answers[0] if len(answers) == 1 else await model.check(await model.merge(answers))

    return await in_batches(items, model.triage, job)
