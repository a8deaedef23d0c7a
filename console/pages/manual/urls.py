from django.urls import path

from console.pages.manual import views

urlpatterns = [
    path("manual/", views.contents, name="manual"),
    path("manual/images/<name>", views.picture, name="manual-picture"),
    path("manual/<path:chapter>/", views.chapter, name="manual-chapter"),
]
