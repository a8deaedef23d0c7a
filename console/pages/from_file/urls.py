from django.urls import path

from console.pages.from_file import views

urlpatterns = [
    path("integrations/-/from-file/", views.start, name="from-file"),
    path("integrations/-/from-file/<int:upload_id>/", views.propose, name="from-file-proposal"),
    path("integrations/-/from-file/browse/", views.browse, name="from-file-browse"),
]
