from tests.support.servers import database, derby, h2, postgresql  # noqa: F401
