"""The SDK calls as its manual has them, and nothing else."""

import asyncio


async def fly(items, model, folder):
    async def crow(task):
        return await model.check(await model.answer(task))

    async def job(item):
        answers = await asyncio.gather(*map(crow, await model.triage(item)))
        return answers[0] if len(answers) == 1 else await model.check(await model.merge(answers))

    return await asyncio.gather(*map(job, items))
