from django.urls import path

from console.pages.approvals import decisions, proposals, views

urlpatterns = [
    path("approvals/", views.index, name="approvals"),
    path("approvals/<int:change_id>/", views.show, name="change"),
    path("approvals/<int:change_id>/propose/", proposals.propose, name="change-propose"),
    path("approvals/<int:change_id>/approve/", decisions.approve, name="change-approve"),
    path("approvals/<int:change_id>/reject/", decisions.reject, name="change-reject"),
    path("approvals/<int:change_id>/withdraw/", decisions.withdraw, name="change-withdraw"),
    path("approvals/<int:change_id>/emergency/", decisions.emergency, name="change-emergency"),
    path("approvals/<int:change_id>/review/", decisions.review, name="change-review"),
]
