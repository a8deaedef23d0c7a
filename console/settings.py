"""Every setting that differs between installations is an environment variable: see docs/running.md."""

import zoneinfo
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

import environ
import platformdirs
from csp.constants import NONE, SELF

from console.keys import stored_key
from console.machine import system_zone

env = environ.Env()

HOME = Path(env.str("TICKWELL_HOME", "") or platformdirs.user_data_dir("tickwell")).expanduser().resolve()
HOME.mkdir(mode=0o700, parents=True, exist_ok=True)

SECRET_KEY = env.str("TICKWELL_SECRET_KEY", "") or stored_key(HOME / "secret.key")
ENCRYPTION_KEY = env.str("TICKWELL_ENCRYPTION_KEY", "") or stored_key(HOME / "encryption.key")
BROKER_URL = env.str("TICKWELL_BROKER_URL", "")
LEASE_SECONDS = env.float("TICKWELL_LEASE_SECONDS", 30)

# The public address

PUBLIC_URL = env.str("TICKWELL_URL", "").rstrip("/")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if PUBLIC_URL:
    ALLOWED_HOSTS.append(urlsplit(PUBLIC_URL).hostname or "")
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = PUBLIC_URL.startswith("https://")

# The database

if env.str("TICKWELL_DATABASE_URL", ""):
    DATABASES = {"default": env.db_url("TICKWELL_DATABASE_URL")}
else:
    DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": str(HOME / "tickwell.sqlite3")}}
EMBEDDED = DATABASES["default"]["ENGINE"].endswith("sqlite3")
DATABASES["default"] |= {"CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}
if EMBEDDED:
    DATABASES["default"]["OPTIONS"] = {
        # auto_vacuum takes effect only if it comes before journal_mode.
        "init_command": "PRAGMA auto_vacuum=INCREMENTAL; PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
    }
else:
    DATABASES["default"]["OPTIONS"] = {
        "connect_timeout": 10,
        # A part that freezes inside a transaction must not keep its locks for longer than its lease.
        "options": f"-c idle_in_transaction_session_timeout={LEASE_SECONDS * 1000:.0f}",
    } | DATABASES["default"].get("OPTIONS", {})
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# The application

INSTALLED_APPS = [
    "runs",
    "runs.dashboard",
    "runs.runtimes",
    "schedules",
    "console",
    "console.accounts",
    "console.audit",
    "console.connections",
    "console.integrations",
    "console.integrations.labels",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "axes",
    "django_htmx",
    "ninja",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "console.audit.trail.AddressMiddleware",
    "console.refusals.RefusalMiddleware",
    "console.accounts.access.AccessMiddleware",
    "axes.middleware.AxesMiddleware",
]

ROOT_URLCONF = "console.urls"
WSGI_APPLICATION = "console.wsgi.application"
DATA_UPLOAD_MAX_MEMORY_SIZE = 2_000_000
DATA_UPLOAD_MAX_NUMBER_FIELDS = 5000

TIME_ZONE = "UTC"
SYSTEM_ZONE = system_zone()
USE_I18N = False
# Every machine reads zones from the tzdata package, so that all of them agree on when a schedule fires.
zoneinfo.reset_tzpath([])

# Pages. The wheel carries templates and static files inside this package; a checkout has them beside it.

PACKAGE = Path(__file__).resolve().parent
ASSETS = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": [
                "console.templatetags.components",
                "runs.templatetags.statuses",
                "django.contrib.humanize.templatetags.humanize",
                "django.templatetags.static",
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "console.accounts.access.abilities",
            ],
        },
    }
]
FORM_RENDERER = "console.forms.Renderer"
STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS / "static"]
WHITENOISE_USE_FINDERS = True

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "img-src": [SELF, "data:"],
        "base-uri": [NONE],
        "form-action": [SELF],
        "frame-ancestors": [NONE],
        "object-src": [NONE],
    }
}

# Signing in

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.NumericPasswordValidator"},
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "sign-in"
LOGIN_REDIRECT_URL = "home"
SESSION_COOKIE_NAME = "tickwell_session"
SESSION_COOKIE_AGE = 12 * 60 * 60
CSRF_COOKIE_NAME = "tickwell_csrf"
CSRF_FAILURE_VIEW = "console.refusals.stale_page"

# Throttling holds back one name at one address. It never locks the user, whose schedules keep running.
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_USERNAME_CALLABLE = "console.accounts.signin.attempted_name"
AXES_LOCKOUT_CALLABLE = "console.accounts.signin.throttled"
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_DISABLE_ACCESS_LOG = True
AXES_ENABLE_ADMIN = False

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "{asctime} {levelname} {name}: {message}", "style": "{"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        "axes": {"level": "ERROR"},
        "waitress.queue": {"level": "ERROR"},
    },
}
