from django.urls import path

from console.pages.tables import grid, history, views

urlpatterns = [
    path("tables/", views.index, name="tables"),
    path("tables/-/new/", views.add, name="table-add"),
    path("tables/<code>/", grid.show, name="table"),
    path("tables/<code>/save/", grid.save, name="table-save"),
    path("tables/<code>/rows/new/", views.add_row, name="table-add-row"),
    path("tables/<code>/import/", views.import_rows, name="table-import"),
    path("tables/<code>/export/", views.export, name="table-export"),
    path("tables/<code>/edit/", views.edit, name="table-edit"),
    path("tables/<code>/delete/", views.delete, name="table-delete"),
    path("tables/<code>/history/", history.revisions, name="table-history"),
    path("tables/<code>/history/<int:number>/", grid.show, name="table-revision"),
    path("tables/<code>/history/<int:number>/restore/", history.restore, name="table-restore"),
    path("tables/<code>/changes/", history.changes, name="table-changes"),
    path("tables/<code>/changes/<int:change_id>/undo/", history.undo, name="table-undo"),
]
