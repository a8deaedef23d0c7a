"""Every setting that differs between installations is an environment variable: see docs/reference/running.md."""

import zoneinfo
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

from csp.constants import NONE, SELF
from django.http.request import split_domain_port

from console import environment

HOME = environment.home()
SECRET_KEY, *SECRET_KEY_FALLBACKS = environment.keys("TICKWELL_SECRET_KEY", HOME / "secret.key")
ENCRYPTION_KEY = ",".join(environment.keys("TICKWELL_ENCRYPTION_KEY", HOME / "encryption.key"))
BROKER_URL = environment.broker_url()
LEASE_SECONDS = environment.seconds("TICKWELL_LEASE_SECONDS", usually=30)
STALL_SECONDS = environment.seconds("TICKWELL_STALL_SECONDS", usually=60)
RUN_MEMORY_MB = environment.run_memory_mb()

# The public address

PUBLIC_URL = environment.public_url()
TRUSTED_PROXIES = environment.trusted_proxies()
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if PUBLIC_URL:
    SECURE_SSL_HOST = urlsplit(PUBLIC_URL).netloc
    ALLOWED_HOSTS.append(split_domain_port(SECURE_SSL_HOST)[0])
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = PUBLIC_URL.startswith("https://")
SECURE_HSTS_SECONDS = 365 * 24 * 60 * 60 if SECURE_SSL_REDIRECT else 0
# HSTS for subdomains, and preloading it, bind other people's sites for a year: the domain's owner decides that.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

# The database

LOCK_SECONDS = 30
DATABASES = {"default": environment.database(HOME)}
EMBEDDED = DATABASES["default"]["ENGINE"].endswith("sqlite3")
DATABASES["default"] |= {"CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}
if EMBEDDED:
    DATABASES["default"]["ENGINE"] = "console.db.backends.sqlite3"
    DATABASES["default"]["OPTIONS"] = {
        # auto_vacuum takes effect only if it comes before journal_mode.
        "init_command": "PRAGMA auto_vacuum=INCREMENTAL; PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
        "transaction_mode": "IMMEDIATE",
        "timeout": LOCK_SECONDS,
    }
else:
    DATABASES["default"] |= {
        "ENGINE": "console.db.backends.postgresql",
        "DISABLE_SERVER_SIDE_CURSORS": True,  # they would outlive their transaction, and a pooler would lose them
        "SESSION_SETTINGS": {
            "lock_timeout": f"{LOCK_SECONDS * 1000}",
            # A part that freezes inside a transaction must not keep its locks for longer than its lease.
            "idle_in_transaction_session_timeout": f"{LEASE_SECONDS * 1000:.0f}",
        },
    }
    DATABASES["default"]["OPTIONS"] = {
        "connect_timeout": 10,
        # Without these, a server that vanishes from the network is waited for for hours.
        "keepalives_idle": 5,
        "keepalives_interval": 2,
        "tcp_user_timeout": 15_000,
    } | DATABASES["default"].get("OPTIONS", {})
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# The application

INSTALLED_APPS = [
    "runs",
    "runs.alerts",
    "runs.approvals",
    "runs.dashboard",
    "runs.deliveries",
    "runs.waiting",
    "runs.failed_records",
    "runs.runtimes",
    "runs.seals",
    "schedules",
    "console",
    "console.accounts",
    "console.audit",
    "console.connections",
    "console.installation",
    "console.integrations",
    "console.integrations.labels",
    "console.integrations.designer",
    "console.sso",
    "console.tables",
    "console.uploads",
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
    "console.pages.shared.proxy.ProxyMiddleware",
    "console.pages.shared.audit_origin.audit_middleware",
    "console.pages.shared.probes.ProbeMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "console.pages.shared.stylesheet.StylesheetMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "console.pages.shared.refusals.RefusalMiddleware",
    "console.pages.shared.access.AccessMiddleware",
    "console.pages.approvals.proposals.ProposalMiddleware",
    "axes.middleware.AxesMiddleware",
]

APPROVAL_GATE = "runs.approvals.gate.through"
ROOT_URLCONF = "console.urls"
WSGI_APPLICATION = "console.wsgi.application"
DATA_UPLOAD_MAX_MEMORY_SIZE = 2_000_000
DATA_UPLOAD_MAX_NUMBER_FIELDS = 5000

TIME_ZONE = "UTC"
SYSTEM_ZONE = environment.system_zone()
USE_I18N = False
# Every machine reads zones from the tzdata package, so that all of them agree on when a schedule fires.
zoneinfo.reset_tzpath([])

# Pages. The wheel carries templates, static files and the manual inside this package; a checkout has them beside it.

PACKAGE = Path(__file__).resolve().parent
ASSETS = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": [
                "console.pages.shared.components",
                "console.pages.shared.tables",
                "console.pages.shared.statuses",
                "console.pages.shared.schedule_words",
                "console.pages.integrations.labels",
                "console.pages.manual.topics",
                "console.pages.runtimes.tags",
                "console.pages.single_sign_on.tags",
                "django.contrib.humanize.templatetags.humanize",
                "django.templatetags.static",
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "console.pages.shared.access.abilities",
                "console.pages.runtimes.tags.runtimes",
            ],
        },
    }
]
FORM_RENDERER = "console.pages.shared.forms.Renderer"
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
CSRF_FAILURE_VIEW = "console.pages.shared.refusals.stale_page"

# Throttling holds back one name at one address. It never locks the user, whose schedules keep running.
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_USERNAME_CALLABLE = "console.pages.signin.views.attempted_name"
AXES_LOCKOUT_CALLABLE = "console.pages.signin.views.throttled"
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_DISABLE_ACCESS_LOG = True
AXES_ENABLE_ADMIN = False

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"()": "console.logs.Formatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        # The level is for Tickwell's own lines. Libraries' chatter and warnings quote addresses and values.
        **{package: {"level": environment.log_level()} for package in ("console", "schedules", "runs")},
        "py.warnings": {"level": "ERROR"},
        "django": {"handlers": [], "level": "ERROR"},
        "axes": {"level": "ERROR"},
        "waitress.queue": {"level": "ERROR"},
    },
}
