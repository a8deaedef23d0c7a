from django.urls import path

from console.pages.history import backfills, dialogs, views

urlpatterns = [
    path("runs/", views.track, name="runs"),
    path("runs/news/", views.news, name="runs-news"),
    path("runs/<int:run_id>/", views.run, name="run"),
    path("runs/<int:run_id>/steps/<step>/<kind>/", views.records, name="run-records"),
    path("runs/<int:run_id>/steps/<step>/<kind>/download/", views.download_records, name="run-records-download"),
    path("runs/<int:run_id>/tables/<writer>/", views.written_table, name="run-table"),
    path("runs/<int:run_id>/files/<parameter>/", views.download_upload, name="run-upload"),
    path("runs/causes/", views.causes, name="run-causes"),
    path("runs/abort/", dialogs.abort, name="runs-abort"),
    path("runs/resubmit/", dialogs.resubmit, name="runs-resubmit"),
    path("runs/<int:run_id>/release/", dialogs.release, name="run-release"),
    path("runs/<int:run_id>/schedule/", views.schedule, name="run-schedule"),
    path("integrations/<code>/backfill/", backfills.start, name="backfill-start"),
    path("integrations/<code>/backfill/preview/", backfills.preview, name="backfill-preview"),
    path("backfills/<int:backfill_id>/", backfills.show, name="backfill"),
    path("backfills/<int:backfill_id>/abort/", backfills.abort, name="backfill-abort"),
    path("runs/export/", views.export_runs, name="runs-export"),
]
