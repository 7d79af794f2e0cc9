"""The plan, reason, act loop. It holds an `AgentHandle`, and so can only read and propose."""
