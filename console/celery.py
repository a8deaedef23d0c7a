"""Celery carries one kind of message, "there is work", and no state: a lost, late or doubled one is harmless.

So a message has no expiry, which a worker whose clock is ahead would take to have passed.
"""

from celery import Celery
from django.conf import settings
from django.utils.crypto import salted_hmac

from console.common.errors import Conflict

WAKE_UP = "tickwell.wake_up"

# Celery's Django fixups close and reopen database connections around every task, and tasks here have none.
app = Celery("tickwell", fixups=[])
app.set_default()  # which is how the threads of the pool find it


def configure() -> None:
    timeout = max(2, round(settings.LEASE_SECONDS / 6))  # how many seconds a broker may be silent
    app.conf.update(
        broker_url=settings.BROKER_URL or "localhost",
        broker_transport=None if settings.BROKER_URL else "console.memory_broker:Transport",
        task_ignore_result=True,
        task_publish_retry=False,  # the scheduler soon sends again
        task_default_delivery_mode="transient",
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        # A worker acknowledges each message as it comes, even with every slot busy, so none is held back or times out.
        worker_prefetch_multiplier=0,
        worker_enable_prefetch_count_reduction=False,
        broker_channel_error_retry=True,
        broker_heartbeat=timeout,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_connection_timeout=timeout,
        broker_transport_options={
            "socket_timeout": timeout,
            "socket_connect_timeout": timeout,
            "read_timeout": timeout,
            "write_timeout": timeout,
            "health_check_interval": timeout,
            "max_retries": 0,
        },
    )


configure()

SALT = "console.celery"  # a stored format, which must not follow this module if it moves


def require_broker() -> None:
    if not settings.BROKER_URL:
        raise Conflict(
            "A scheduler and worker in separate processes need a broker between them. "
            "Set TICKWELL_BROKER_URL to Redis or RabbitMQ, or run `tickwell serve`, which needs none."
        )


def queue_of(runtime_code: str, secret_key: str | None = None) -> str:
    """Named after the installation's secret key too, so that several installations can share one broker."""
    return f"tickwell.{salted_hmac(SALT, 'queue', secret_key, algorithm='sha256').hexdigest()[:8]}.{runtime_code}"


def queues_of(runtime_code: str) -> list[str]:
    """What a worker listens to. During a key rotation, a scheduler may be using any of the keys."""
    return [queue_of(runtime_code, key) for key in dict.fromkeys([settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS])]
