"""Answers to put in a store."""

import uuid
from datetime import UTC, datetime

from marsql_core.contracts.answers import Answer, Feedback, Trajectory, Turn
from marsql_core.contracts.results import Result
from marsql_orchestrator.store import Owner
from marsql_orchestrator.store.owners import NO_TENANT

ME = Owner()
RIGHT, WRONG = Feedback(correct=True), Feedback(correct=False)
SECRET = "Zebulon"


def an_answer(question="How many books?", sql="SELECT COUNT(*) FROM books", **fields):
    result = Result(status="ok", rows=[[SECRET, 2**63 - 1]], total_rows=1, fingerprint="f")
    turn = Turn(thought=f"I saw {SECRET}", action="sql", sql=sql, observation=SECRET)
    trajectory = Trajectory(
        number=0, stop_reason="solution", result=result, turns=[turn], text=SECRET
    )
    candidate = {"sql": sql, "votes": 1, "score": None, "trajectories": [0], "result": result}
    defaults = {
        "id": uuid.uuid4().hex,
        "created_at": datetime.now(UTC),
        "database": "bookshop",
        "model": "m",
        "status": "answered",
        "result": result,
        "explanation": turn.thought,
        "confidence": 0.5,
        "grounding": {"tables": {}},
        "candidates": [candidate],
        "usage": {"trajectories": 1, "seconds": 1},
        "trajectories": [trajectory],
    }
    return Answer(question=question, sql=sql, **defaults | fields)


def keep(store, *arguments, feedback=None, owner=ME, earlier=(), origin=NO_TENANT, **fields):
    store.answers.keep(owner, answer := an_answer(*arguments, **fields), list(earlier), origin)
    if feedback:
        store.feedback.judge(owner, answer.id, feedback)
    return answer
