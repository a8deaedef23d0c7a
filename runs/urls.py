from django.urls import path

from runs.backfills import views as backfills
from runs.control import intervention_dialogs
from runs.control import views as control
from runs.control.several import views as several
from runs.dashboard import views as dashboard
from runs.dashboard.dialogs import acknowledge
from runs.future import views as future
from runs.history import views as history
from runs.memory import views as memory
from runs.metrics import metrics
from runs.overview import views as overview

urlpatterns = [
    path("", dashboard.home, name="home"),
    path("dashboard/acknowledge/", acknowledge, name="acknowledge"),
    path("integrations/", overview.integrations, name="integrations"),
    path("integrations/<code>/", overview.integration, name="integration"),
    path("integrations/<code>/submit/", control.submit, name="submit"),
    path("integrations/<code>/consequences/", control.consequences, name="consequences"),
    path("integrations/<code>/parameters/", control.set_parameters, name="parameters"),
    path("integrations/<code>/parameters/<name>/", overview.parameter, name="parameter"),
    path("integrations/<code>/schedule/", future.schedule, name="schedule"),
    path("integrations/<code>/schedule/history/", future.changes, name="schedule-history"),
    path("integrations/<code>/schedule/start/", control.start, name="schedule-start"),
    path("integrations/<code>/schedule/stop/", control.stop, name="schedule-stop"),
    path("integrations/<code>/schedule/pause/", control.pause, name="schedule-pause"),
    path("integrations/<code>/schedule/resume/", control.resume, name="schedule-resume"),
    path("integrations/<code>/schedule/skip/", control.skip, name="schedule-skip"),
    path("integrations/<code>/schedule/unskip/", control.unskip, name="schedule-unskip"),
    path("integrations/<code>/memory/", memory.taken, name="memory"),
    path("integrations/<code>/memory/reset/", memory.reset, name="memory-reset"),
    path("schedules/start/", several.start, name="schedules-start"),
    path("schedules/stop/", several.stop, name="schedules-stop"),
    path("schedules/pause/", several.pause, name="schedules-pause"),
    path("schedules/resume/", several.resume, name="schedules-resume"),
    path("metrics", metrics),
    path("future-runs/", future.as_list, name="future-runs"),
    path("future-runs/calendar/", future.as_calendar, name="future-calendar"),
    path("runs/", history.track, name="runs"),
    path("runs/news/", history.news, name="runs-news"),
    path("runs/<int:run_id>/", history.run, name="run"),
    path("runs/<int:run_id>/steps/<step>/<kind>/", history.records, name="run-records"),
    path("runs/<int:run_id>/steps/<step>/<kind>/download/", history.download_records, name="run-records-download"),
    path("runs/causes/", history.causes, name="run-causes"),
    path("runs/abort/", intervention_dialogs.abort, name="runs-abort"),
    path("runs/resubmit/", intervention_dialogs.resubmit, name="runs-resubmit"),
    path("runs/<int:run_id>/schedule/", history.schedule, name="run-schedule"),
    path("integrations/<code>/backfill/", backfills.start, name="backfill-start"),
    path("integrations/<code>/backfill/preview/", backfills.preview, name="backfill-preview"),
    path("backfills/<int:backfill_id>/", backfills.show, name="backfill"),
    path("backfills/<int:backfill_id>/abort/", backfills.abort, name="backfill-abort"),
]
