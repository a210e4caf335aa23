"""What Schemathesis loads: a real database for its requests, and our check of the replies."""

import schemathesis

TINY_TIMEOUT_S = 2


def mostly_real(name):
    """A made-up name is refused at the door, and would leave everything behind it untried."""
    return "bookshop" if isinstance(name, str) and len(name) % 4 != 3 else name


def with_real_database(value):
    if isinstance(value, list):
        return [with_real_database(item) for item in value]
    if isinstance(value, dict):
        return {
            field: mostly_real(item) if field == "database" else with_real_database(item)
            for field, item in value.items()
        }
    return value


@schemathesis.hook
def before_call(context, case, kwargs):
    case.body = with_real_database(case.body)
    if "name" in case.path_parameters:
        case.path_parameters["name"] = mostly_real(case.path_parameters["name"])


@schemathesis.check
def no_failure_of_ours(context, response, case):
    if response.status_code == 504 and float(case.body.get("timeout_s") or "inf") < TINY_TIMEOUT_S:
        return  # it ran out of the time that it asked for
    assert response.status_code < 500, response.text
    assert b'"code": "internal_error"' not in response.content  # a stream fails under a 200
