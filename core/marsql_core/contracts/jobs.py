"""What a model can be asked to do, and which agent does it."""

from typing import Literal, get_args

RoleName = Literal[
    "grounding", "generation", "validation", "planner", "critic", "fixer", "selector"
]
Job = Literal[RoleName, "sql-r1", "summary"]
"""What a model is asked to do, with templates of its own. See `role_for` for the last two."""
Writer = Literal["generation", "planner", "sql-r1"]
"""The jobs that write a trajectory's query."""
WRITERS: tuple[Job, ...] = get_args(Writer)
AgentName = Literal["grounding", "generation", "validation"]
AGENTS: dict[Job, AgentName] = {
    "grounding": "grounding",
    "generation": "generation",
    "planner": "generation",
    "fixer": "generation",
    "sql-r1": "generation",
    "validation": "validation",
    "critic": "validation",
    "selector": "validation",
    "summary": "validation",
}
"""Which agent does each job."""


def role_for(job: Job) -> RoleName:
    """A summary falls to the critic, which is the role that writes prose about a result."""
    return "generation" if job == "sql-r1" else "critic" if job == "summary" else job
