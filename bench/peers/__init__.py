"""The same work in other frameworks. Each module has `async def fly(items, model, folder)`."""
