from django.urls import path

from console.pages.approvals import dialogs, views

urlpatterns = [
    path("approvals/", views.index, name="approvals"),
    path("approvals/<int:change_id>/", views.show, name="change"),
    path("approvals/<int:change_id>/propose/", dialogs.propose, name="change-propose"),
    path("approvals/<int:change_id>/approve/", dialogs.approve, name="change-approve"),
    path("approvals/<int:change_id>/reject/", dialogs.reject, name="change-reject"),
    path("approvals/<int:change_id>/withdraw/", dialogs.withdraw, name="change-withdraw"),
    path("approvals/<int:change_id>/emergency/", dialogs.emergency, name="change-emergency"),
    path("approvals/<int:change_id>/review/", dialogs.review, name="change-review"),
]
