from django.urls import include, path

from console.pages.schedules import bulk_actions, views
from console.pages.schedules.editor import views as editor

editor_pages = [
    path("edit/", editor.edit, name="schedule-edit"),
    path("edit/preview/", editor.preview, name="schedule-preview"),
    path("edit/validate/", editor.validate, name="schedule-validate"),
    path("edit/add-rule/", editor.add_rule, name="schedule-add-rule"),
    path("edit/add-dependency/", editor.add_dependency, name="schedule-add-dependency"),
    path("edit/boomi/", editor.paste_boomi, name="schedule-boomi"),
    path("edit/save/", editor.save, name="schedule-save"),
    path("export/", editor.export, name="schedule-export"),
    path("import/", editor.import_file, name="schedule-import"),
    path("delete/", editor.delete, name="schedule-delete"),
]

urlpatterns = [
    path("integrations/<code>/schedule/", include(editor_pages)),
    path("integrations/<code>/submit/", views.submit, name="submit"),
    path("integrations/<code>/consequences/", views.consequences, name="consequences"),
    path("integrations/<code>/parameters/", views.set_parameters, name="parameters"),
    path("integrations/<code>/schedule/start/", views.start, name="schedule-start"),
    path("integrations/<code>/schedule/stop/", views.stop, name="schedule-stop"),
    path("integrations/<code>/schedule/pause/", views.pause, name="schedule-pause"),
    path("integrations/<code>/schedule/resume/", views.resume, name="schedule-resume"),
    path("integrations/<code>/schedule/skip/", views.mark_skip, {"is_skipped": True}, name="schedule-skip"),
    path("integrations/<code>/schedule/unskip/", views.mark_skip, {"is_skipped": False}, name="schedule-unskip"),
    path("schedules/start/", bulk_actions.start, name="schedules-start"),
    path("schedules/stop/", bulk_actions.stop, name="schedules-stop"),
    path("schedules/pause/", bulk_actions.pause, name="schedules-pause"),
    path("schedules/resume/", bulk_actions.resume, name="schedules-resume"),
    path("integrations/<code>/schedule/run-as/", views.change_run_as, name="schedule-run-as"),
]
