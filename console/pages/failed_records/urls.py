from django.urls import path

from console.pages.failed_records import dialogs, views

urlpatterns = [
    path("failed-records/", views.listed, name="failed-records"),
    path("failed-records/export/", views.download, name="failed-records-export"),
    path("failed-records/retry/", dialogs.retry, name="failed-records-retry"),
    path("failed-records/confirm/", dialogs.confirm, name="failed-records-confirm"),
    path("failed-records/dismiss/", dialogs.dismiss, name="failed-records-dismiss"),
    path("failed-records/<int:item_id>/", views.item, name="failed-record"),
    path("failed-records/<int:item_id>/correct/", dialogs.correct, name="failed-record-correct"),
    path("integrations/<code>/failed-records/", views.of_integration, name="failed"),
]
