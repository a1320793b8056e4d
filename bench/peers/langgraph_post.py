"""LangGraph, making the same call as the runner."""

from bench.peers.bare_post import Model  # noqa: F401
from bench.peers.langgraph_sqlite import fly  # noqa: F401
