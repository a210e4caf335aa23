import json
from types import SimpleNamespace

import pytest

from marsql.cli import main


@pytest.fixture
def marsql(capsys):
    """Run the command line in this process."""

    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        document = json.loads(out) if "--json" in arguments else None
        return SimpleNamespace(status=ended.value.code, out=out, err=err, json=document)

    return run
