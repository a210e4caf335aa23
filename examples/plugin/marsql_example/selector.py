"""`--selector variety`: the result that the most differently worded queries reach."""

from marsql.plugins import Group, Selector, has_rows


def most_wordings(group: Group) -> tuple[bool, int, int]:
    wordings = {" ".join(str(trajectory.sql).lower().split()) for trajectory in group}
    return has_rows(group), len(wordings), len(group)


VARIETY = Selector(most_wordings)
