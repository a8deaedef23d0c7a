from django.urls import include, path

from console.pages.schedules import bulk_actions, control
from console.pages.schedules.editor import views

pages = [
    path("edit/", views.edit, name="schedule-edit"),
    path("edit/preview/", views.preview, name="schedule-preview"),
    path("edit/validate/", views.validate, name="schedule-validate"),
    path("edit/add-rule/", views.add_rule, name="schedule-add-rule"),
    path("edit/boomi/", views.paste_boomi, name="schedule-boomi"),
    path("edit/save/", views.save, name="schedule-save"),
    path("export/", views.export, name="schedule-export"),
    path("import/", views.import_file, name="schedule-import"),
    path("delete/", views.delete, name="schedule-delete"),
]

urlpatterns = [
    path("integrations/<code>/schedule/", include(pages)),
    path("integrations/<code>/submit/", control.submit, name="submit"),
    path("integrations/<code>/consequences/", control.consequences, name="consequences"),
    path("integrations/<code>/parameters/", control.set_parameters, name="parameters"),
    path("integrations/<code>/schedule/start/", control.start, name="schedule-start"),
    path("integrations/<code>/schedule/stop/", control.stop, name="schedule-stop"),
    path("integrations/<code>/schedule/pause/", control.pause, name="schedule-pause"),
    path("integrations/<code>/schedule/resume/", control.resume, name="schedule-resume"),
    path("integrations/<code>/schedule/skip/", control.skip, name="schedule-skip"),
    path("integrations/<code>/schedule/unskip/", control.unskip, name="schedule-unskip"),
    path("schedules/start/", bulk_actions.start, name="schedules-start"),
    path("schedules/stop/", bulk_actions.stop, name="schedules-stop"),
    path("schedules/pause/", bulk_actions.pause, name="schedules-pause"),
    path("schedules/resume/", bulk_actions.resume, name="schedules-resume"),
]
