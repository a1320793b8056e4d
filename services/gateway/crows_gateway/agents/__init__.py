"""How an outside crow works: one set of operations, behind both HTTP and MCP."""
