"""Which tests `--database-tests` runs, which is how CI repeats them on PostgreSQL."""

from pathlib import Path

TESTS = Path(__file__).parent

# These are about scripts, forms, flows, roles and the size of pages, not about how anything is stored. On both
# databases, tests/bad_input and tests/audit/test_routes.py use every page and operation that they do.
ONE_DATABASE = ("browser/", "designer/", "gallery/", "schedules/test_editor", "users/test_roles.py")
ONE_DATABASE += ("test_query_counts.py", "approvals/test_sweep.py", "runs/test_largest_pages.py")
# Except whole journeys on real processes, and tests that lean on what is stored between runs.
BOTH_DATABASES = (
    "browser/test_first_day.py",
    "browser/test_month_end.py",
    "designer/test_renaming.py",
    "gallery/test_changed_rows.py",
    "gallery/test_payments.py",
    "gallery/test_using.py",
)


def uses_database(item):
    fixtures = {"db", "transactional_db", "either_database"}
    return fixtures & set(item.fixturenames) or item.get_closest_marker("django_db")


def depends_on_database(item):
    """The others use no database, set up the one that they are about, or would only repeat themselves."""
    path = item.path.relative_to(TESTS).as_posix()
    return uses_database(item) and (path.startswith(BOTH_DATABASES) or not path.startswith(ONE_DATABASE))
