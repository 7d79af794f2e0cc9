"""A wrapped agent's steps in the Agent Trajectory Interchange Format, which tools for evaluating agents read."""

from typing import Any

import atif

from ...engine.core.wording import timestamp
from ...engine.views.steps import StepLog, StepView

_VERSION = "ATIF-v1.6"


def trajectory(log: StepLog) -> dict[str, Any]:
    steps, prompt = list[dict[str, Any]](), None
    for step in log.steps:
        if step.prompt != prompt:
            steps.append({"source": "user", "message": (prompt := step.prompt)})
        steps.append(_step(step))
    steps += [{"source": "agent", "message": log.closing_words}] if log.closing_words or not steps else []
    found = atif.Trajectory(
        schema_version=_VERSION,
        session_id=log.conversation or log.workspace,
        agent=atif.Agent(name=log.program, version="unknown"),
        steps=[atif.Step(step_id=number, **each) for number, each in enumerate(steps, 1)],
        final_metrics=atif.FinalMetrics(
            total_cost_usd=log.dollars, total_steps=len(steps), extra={"tokens": log.tokens}
        ),
    )
    return found.model_dump(exclude_none=True)


def _step(step: StepView) -> dict[str, Any]:
    extra = {"step": step.step, "changes": [each.model_dump() for each in step.changes], "tokens": step.tokens}
    found = {"timestamp": timestamp(step.time), "extra": extra}
    if step.rewinds_to:
        how = "partly rewound" if step.is_cut_off else "rewound"
        return found | {"source": "system", "message": f"The files were {how} to just before step {step.rewinds_to}."}
    calls = {f"{step.step}-{number}": each for number, each in enumerate(step.calls, 1)}
    results = [
        {"source_call_id": key, "content": each.result} for key, each in calls.items() if each.result is not None
    ]
    return found | {
        "source": "agent",
        "message": step.text,
        "tool_calls": [
            {"tool_call_id": key, "function_name": each.tool, "arguments": each.arguments}
            for key, each in calls.items()
        ]
        or None,
        "observation": {"results": results} if results else None,
        "metrics": {"cost_usd": step.dollars},
    }
