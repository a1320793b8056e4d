from tests.cli.conftest import crows  # noqa: F401
from tests.faults.conftest import open_parts  # noqa: F401
from tests.hosting.conftest import server  # noqa: F401
from tests.stories.conftest import flock, no_logged_errors  # noqa: F401
from tests.web.conftest import context, visit  # noqa: F401
