"""Settings of the `http` step for well-known services, by label, for the designer and templates to start from."""

from typing import Any

SALESFORCE = "/services/data/v62.0"
FUSION = "/fscmRestApi/resources/11.13.18.05"

_SALESFORCE_QUERY = {
    "method": "GET",
    "path": f"{SALESFORCE}/query",
    "records": "records",
    "paging": {"kind": "next_url", "field": "nextRecordsUrl"},
}

PRESETS: dict[str, dict[str, Any]] = {
    "Salesforce: a query": _SALESFORCE_QUERY | {"query": {"q": "SELECT Id, Name FROM Account ORDER BY Id"}},
    "Salesforce: add or update records": {
        "method": "PATCH",
        "batch": 200,
        "path": f"{SALESFORCE}/composite/sobjects/Account/External_Id__c",
        "body": {"allOrNone": "{{ false }}", "records": '{{ rows | with_field("attributes", {"type": "Account"}) }}'},
        "succeeded_if": "{{ row.success }}",
        "safe_to_repeat": True,
    },
    "Oracle Fusion: a list": {
        "method": "GET",
        "path": f"{FUSION}/suppliers",
        # Without an order, Fusion's pages can overlap and leave gaps.
        "query": {"onlyData": "true", "orderBy": "SupplierId:asc"},
        "records": "items",
        "paging": {"kind": "offset", "size": 500, "more": "hasMore"},
    },
}
