from django.urls import path

from console.pages.manual import views

urlpatterns = [
    path("manual/", views.contents, name="manual"),
    path("manual/<slug:chapter>/", views.chapter, name="manual-chapter"),
]
