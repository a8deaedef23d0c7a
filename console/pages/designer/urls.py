from django.urls import path

from console.pages.designer import formulas, new_columns, picking, samples, undo, views

urlpatterns = [
    path("", views.design, name="design"),
    path("save/", views.save, name="design-save"),
    path("undo/", undo.undo, name="design-undo"),
    path("redo/", undo.undo, {"forward": True}, name="design-redo"),
    path("preview/", views.preview, name="design-preview"),
    path("add/", views.add, name="design-add"),
    path("move/", views.move, name="design-move"),
    path("duplicate/", views.duplicate, name="design-duplicate"),
    path("remove/", views.remove, name="design-remove"),
    path("remove-parameter/", views.remove_parameter, name="design-forget"),
    path("sample/", samples.upload_sample, name="design-sample"),
    path("formulas/", formulas.notes, name="design-formulas"),
    path("query/", views.query, name="design-query"),
    path("columns/", new_columns.add_columns, name="design-columns"),
    path("pick/", picking.pick, name="design-pick"),
    path("activate/", views.activate, name="design-activate"),
]
