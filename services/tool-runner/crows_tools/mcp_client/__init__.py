"""Reaching the owner's MCP servers, and keeping their secrets."""
