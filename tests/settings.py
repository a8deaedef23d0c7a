import atexit
import gc
import os
import shutil
import tempfile

gc.set_threshold(300_000)  # by default, a tenth of the tests' time goes on collecting garbage

# Tests never touch a real installation, whatever the environment says.
for name in [name for name in os.environ if name.startswith("TICKWELL_")]:
    del os.environ[name]
os.environ["TICKWELL_HOME"] = tempfile.mkdtemp(prefix="tickwell-tests-")
os.environ["TICKWELL_DATABASE_URL"] = os.environ.get("TEST_DATABASE_URL", "")
atexit.register(shutil.rmtree, os.environ["TICKWELL_HOME"], ignore_errors=True)

from console.settings import *  # noqa: E402, F403
from console.settings import DATABASES, EMBEDDED, HOME  # noqa: E402

if EMBEDDED:
    # A file, because locking and threads behave differently in memory.
    DATABASES["default"]["TEST"] = {"NAME": str(HOME / "test.sqlite3")}
    DATABASES["default"]["OPTIONS"]["cached_statements"] = 2000  # or savepoints' unique names push the queries out
else:
    # A test is one transaction, which is idle whenever the test waits for something else.
    DATABASES["default"]["SESSION_SETTINGS"]["idle_in_transaction_session_timeout"] = "0"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True  # or each test client would list every static file as it starts
