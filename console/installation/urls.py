from django.urls import path

from console.installation import views

urlpatterns = [path("settings/", views.edit, name="settings")]
