from django.urls import path

from console.pages.dashboard import dialogs, views

urlpatterns = [
    path("", views.home, name="home"),
    path("dashboard/acknowledge/", dialogs.acknowledge, name="acknowledge"),
]
