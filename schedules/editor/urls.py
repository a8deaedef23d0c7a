from django.urls import include, path

from schedules.editor import views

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

urlpatterns = [path("integrations/<code>/schedule/", include(pages))]
