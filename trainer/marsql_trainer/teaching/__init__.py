"""What each agent is taught. Every job has a function from a problem to its exercises."""

from marsql_trainer.plan import Plan
from marsql_trainer.teaching.guided import GuidedFormat
from marsql_trainer.teaching.replies import ReplyFormat


def reply_format(plan: Plan) -> ReplyFormat:
    return (GuidedFormat if plan.style.guided else ReplyFormat)(plan.style, plan.job)
