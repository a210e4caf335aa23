import os

import pytest
from hypothesis import settings

# Property tests are seeded: the same examples on every run.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def _no_outside_settings(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("MARSQL_")]:
            patch.delenv(name)
        home = tmp_path_factory.mktemp("home")
        (home / "marsql.toml").touch()
        patch.setenv("MARSQL_HOME", str(home))
        patch.setenv("MARSQL_CONFIG", str(home / "marsql.toml"))
        yield
