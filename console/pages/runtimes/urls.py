from django.urls import path

from console.pages.runtimes import views

urlpatterns = [
    path("runtimes/", views.index, name="runtimes"),
    path("runtimes/-/restore/", views.after_restore, name="after-restore"),
    path("runtimes/-/rewind/", views.rewind, name="rewind"),
    path("runtimes/-/add/", views.add, name="runtime-add"),
    path("runtimes/<code>/edit/", views.edit, name="runtime-edit"),
    path("runtimes/<code>/delete/", views.delete, name="runtime-delete"),
    path("runtimes/<code>/pause/", views.pause_all, name="pause-all"),
    path("runtimes/<code>/resume/", views.resume_all, name="resume-all"),
    path("runtimes/<code>/holds/<int:hold_id>/", views.offer, name="hold-offer"),
]
