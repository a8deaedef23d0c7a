from django.urls import path

from console.pages.calendars import views

urlpatterns = [
    path("calendars/", views.index, name="calendars"),
    path("calendars/-/new/", views.edit, name="calendar-add"),
    path("calendars/-/new/preview/", views.preview, name="calendar-preview"),
    path("calendars/<code>/", views.show, name="calendar"),
    path("calendars/<code>/edit/", views.edit, name="calendar-edit"),
    path("calendars/<code>/edit/preview/", views.preview, name="calendar-preview"),
    path("calendars/<code>/delete/", views.delete, name="calendar-delete"),
]
