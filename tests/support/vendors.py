"""Stand-ins for Salesforce, Oracle Fusion, Slack and Teams, which answer as the vendors' documents say.

Each has `connection`, the document of a connection to it, and can be given faults with `on`.
"""

import json
import operator
import re
import secrets
from base64 import b64decode, b64encode
from datetime import datetime
from functools import partial
from io import BytesIO
from zipfile import ZipFile

from lxml import etree

from tests.support.web import Answer, WebServer

COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt, "=": operator.eq}


def basic(username, password):
    return "Basic " + b64encode(f"{username}:{password}".encode()).decode()


class Salesforce(WebServer):
    """Client credentials, whose tokens state no expiry, SOQL on accounts by their times, and upserts in batches."""

    CLIENT, SECRET = "3MVG9-consumer-key", "consumer-secret-1955"

    def __init__(self, accounts=(), page_size=2000):
        super().__init__()
        self.accounts, self.page_size = list(accounts), page_size
        self.tokens, self.cursors = set(), {}
        auth = {"kind": "oauth2", "client_id": self.CLIENT, "client_secret": self.SECRET}
        auth["token_url"] = f"{self.url}/services/oauth2/token"
        self.connection = {"type": "http", "name": "Salesforce", "base_url": self.url, "auth": auth}

    def answer(self, request):
        if (request.method, request.path) == ("POST", "/services/oauth2/token"):
            return self._token(request)
        if request.headers.get("Authorization", "").removeprefix("Bearer ") not in self.tokens:
            return Answer([{"message": "Session expired or invalid", "errorCode": "INVALID_SESSION_ID"}], 401)
        if request.method == "PATCH" and (found := re.search(r"/composite/sobjects/Account/(\w+)$", request.path)):
            return self._upsert(request.json["records"], found[1])
        if not (found := re.fullmatch(r"(/services/data/v\d+\.0)(/query)?(?:/|/(\w+)-(\d+))?", request.path)):
            return Answer([{"message": "The requested resource does not exist", "errorCode": "NOT_FOUND"}], 404)
        root, querying, cursor, start = found.groups()
        if not querying:
            return {"query": f"{root}/query", "sobjects": f"{root}/sobjects"}
        if not cursor:
            try:
                self.cursors[cursor := f"01g{secrets.token_hex(7)}"] = self._select(request.query["q"], root)
            except (KeyError, TypeError, ValueError):
                return Answer([{"message": "unexpected token", "errorCode": "MALFORMED_QUERY"}], 400)
        records, end = self.cursors[cursor], int(start or 0) + self.page_size
        page = {"totalSize": len(records), "done": end >= len(records), "records": records[int(start or 0) : end]}
        return page if page["done"] else page | {"nextRecordsUrl": f"{root}/query/{cursor}-{end}"}

    def _token(self, request):
        form = request.form
        given = request.headers.get("Authorization") or basic(form.get("client_id"), form.get("client_secret"))
        if form.get("grant_type") != "client_credentials" or given != basic(self.CLIENT, self.SECRET):
            return Answer({"error": "invalid_client", "error_description": "invalid client credentials"}, 400)
        self.tokens.add(token := f"00D5e000000!AQ{secrets.token_hex(20)}")
        return {"access_token": token, "instance_url": self.url, "token_type": "Bearer", "issued_at": "1800000000000"}

    def _upsert(self, records, key):
        if len(records) > 200 or any(record.get("attributes") != {"type": "Account"} for record in records):
            return Answer([{"message": "The request is not well formed", "errorCode": "INVALID_INPUT"}], 400)
        missing = {"statusCode": "REQUIRED_FIELD_MISSING", "message": "Required fields are missing: [Name]"}
        results = []
        for record in records:
            if record.get("Name"):
                self.accounts = [each for each in self.accounts if each.get(key) != record[key]] + [record]
                results.append({"id": f"001{record[key]}", "success": True, "errors": []})
            else:
                results.append({"success": False, "errors": [missing]})
        return results

    def _select(self, soql, root):
        found = re.fullmatch(r"(?is)\s*select (.+?) from account(?: where (.+?))?(?: order by (.+?))?\s*", soql)
        accounts = self.accounts
        for condition in re.split(r"(?i) and ", found[2]) if found[2] else ():
            pattern = r"(\w+) ?([<>]?=?) ?(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,3})?(?:Z|[+-]\d\d:?\d\d))"
            parts = re.fullmatch(pattern, condition.strip())
            holds, moment = COMPARISONS[parts[2]], datetime.fromisoformat(parts[3])
            accounts = [each for each in accounts if holds(datetime.fromisoformat(each[parts[1]]), moment)]
        if found[3]:
            accounts = sorted(accounts, key=operator.itemgetter(*re.split(", ?", found[3])))
        return [
            {"attributes": {"type": "Account", "url": f"{root}/sobjects/Account/{account['Id']}"}}
            | {name: account[name] for name in re.split(", ?", found[1])}
            for account in accounts
        ]


class Fusion(WebServer):
    """A collection of suppliers, 25 to a page unless asked, and never more than `cap` whatever is asked."""

    USER, PASSWORD = "integration.user", "Fusion-pass-2027"

    def __init__(self, suppliers=(), cap=499):
        super().__init__()
        self.suppliers, self.cap = list(suppliers), cap
        auth = {"kind": "basic", "username": self.USER, "password": self.PASSWORD}
        self.connection = {"type": "http", "name": "Fusion", "base_url": self.url, "auth": auth}

    def answer(self, request):
        if request.headers.get("Authorization") != basic(self.USER, self.PASSWORD):
            return Answer(status=401)
        if request.path != "/fscmRestApi/resources/11.13.18.05/suppliers":
            return Answer(status=404)
        offset, limit = int(request.query.get("offset", 0)), min(int(request.query.get("limit", 25)), self.cap)
        items = self.suppliers[offset : offset + limit]
        if request.query.get("onlyData") != "true":
            items = [item | {"links": [{"rel": "self"}]} for item in items]
        more = offset + limit < len(self.suppliers)
        page = {"items": items, "count": len(items), "hasMore": more, "limit": limit, "offset": offset}
        return Answer(page, headers={"Content-Type": "application/vnd.oracle.adf.resourcecollection+json"})


class Slack(WebServer):
    """An incoming webhook. `messages` holds the texts that were posted."""

    PATH = "/services/T0000000001/B0000000001/standInWebhookSecret"

    def __init__(self):
        super().__init__()
        self.messages = []
        self.connection = {"type": "slack", "name": "Slack", "webhook_url": self.url + self.PATH}

    def answer(self, request):
        if request.path != self.PATH:
            return Answer("no_service", 404)
        if not request.json.get("text"):
            return Answer("no_text", 400)
        self.messages.append(request.json["text"][:40_000])
        return Answer("ok", headers={"Content-Type": "text/html"})


class Teams(WebServer):
    """A workflow that starts when a Teams webhook request is received. `cards` holds what was posted."""

    PATH = "/powerautomate/automations/direct/workflows/0123abcd/triggers/manual/paths/invoke"
    QUERY = "api-version=1&sp=%2Ftriggers%2Fmanual%2Frun&sv=1.0&sig=standIn-Signature_42"

    def __init__(self):
        super().__init__()
        self.cards = []
        self.connection = {"type": "teams", "name": "Teams", "webhook_url": f"{self.url}{self.PATH}?{self.QUERY}"}

    @property
    def messages(self):
        return ["\n".join(run["text"] for block in card["body"] for run in block["inlines"]) for card in self.cards]

    def answer(self, request):
        if request.target != f"{self.PATH}?{self.QUERY}":
            return Answer({"error": {"code": "AuthorizationFailed"}}, 401)
        if len(request.body) > 28_000:
            return Answer(status=413)
        for attachment in request.json["attachments"] if request.json["type"] == "message" else ():
            if attachment["contentType"] == "application/vnd.microsoft.card.adaptive":
                self.cards.append(attachment["content"])
        return Answer(status=202)


class FusionJobs(Fusion):
    """The ERP integration service, as far as an FBDI import uses it.

    A job takes the next of the `endings` listed for its name, or succeeds. `ERROR in child` is a job that succeeds
    though its child fails. `documents` has the files of each zip, and `jobs` each job's name and parameters.
    """

    PATH = "/fscmRestApi/resources/11.13.18.05/erpintegrations"

    def __init__(self):
        super().__init__()
        self.documents, self.jobs, self.endings, self._statuses = {}, [], {}, {}

    def answer(self, request):
        if request.path != self.PATH or request.headers.get("Authorization") != basic(self.USER, self.PASSWORD):
            return super().answer(request)
        if request.method == "GET":
            finder, id = re.fullmatch(r"(\w+);requestId=(\d+)", request.query["finder"]).groups()
            status = {"ESSJobStatusRF": self._status, "ESSExecutionDetailsRF": self._details}[finder](id)
            return {"items": [{"ReqstId": id, "RequestStatus": status}], "count": 1, "hasMore": False}
        operation = {"uploadFileToUCM": self._upload, "submitESSJobRequest": self._submit}
        body = request.json
        return Answer(body | {"DocumentContent": None} | operation[body["OperationName"]](body), 201)

    def _upload(self, body):
        if not re.fullmatch(r"\w+\$/\w+\$/import\$", body["DocumentAccount"]):
            return {"DocumentId": None}
        archive = ZipFile(BytesIO(b64decode(body["DocumentContent"], validate=True)))
        id = str(101 + len(self.documents))
        self.documents[id] = {name: archive.read(name).decode() for name in archive.namelist()}
        return {"DocumentId": id}

    def _submit(self, body):
        if not body["JobPackageName"].lstrip("/").startswith("oracle/apps/ess/"):
            return {"ReqstId": "-1"}
        self.jobs.append((body["JobDefName"], body["ESSParameters"]))
        id = str(5000 + len(self.jobs))
        self._statuses[id] = ["WAIT", "RUNNING", (self.endings.get(body["JobDefName"]) or ["SUCCEEDED"]).pop(0)]
        return {"ReqstId": id}

    def _status(self, id):
        statuses = self._statuses[id]
        return (statuses.pop(0) if statuses[1:] else statuses[0]).replace("ERROR in child", "SUCCEEDED")

    def _details(self, id):
        child = {"REQUESTID": f"{id}1", "STATUS": self._statuses[id][0].removesuffix(" in child")}
        return json.dumps({"JOBS": {"REQUESTID": id, "STATUS": self._status(id), "CHILD": [child]}})


class Publisher(Fusion):
    """BI Publisher's ExternalReportWSSService, which speaks SOAP 1.2. `reports` has each path's CSV."""

    PATH = "/xmlpserver/services/ExternalReportWSSService"
    SOAP, SERVICE = "http://www.w3.org/2003/05/soap-envelope", "http://xmlns.oracle.com/oxp/service/PublicReportService"

    def __init__(self):
        super().__init__()
        self.reports, self.parameters, self.media_type = {}, {}, "text/plain;charset=UTF-8"

    def answer(self, request):
        if request.path != self.PATH or request.headers.get("Authorization") != basic(self.USER, self.PASSWORD):
            return super().answer(request)
        if not request.headers["Content-Type"].startswith("application/soap+xml"):
            return Answer(status=415)
        names = {"soap": self.SOAP, "": self.SERVICE}
        asked = etree.fromstring(request.body).find("soap:Body/runReport/reportRequest", names)
        text = partial(asked.findtext, namespaces=names)
        if text("reportAbsolutePath") not in self.reports:
            return self.fault("Report definition not found")
        assert (text("attributeFormat"), text("sizeOfDataChunkDownload")) == ("csv", "-1")
        items = asked.findall("parameterNameValues/item", names)
        self.parameters = {each.findtext("name", "", names): each.findtext("values/item", "", names) for each in items}
        content = b64encode(self.reports[text("reportAbsolutePath")].encode()).decode()
        return self._envelope(
            f'<ns2:runReportResponse xmlns:ns2="{self.SERVICE}"><ns2:runReportReturn>'
            f"<ns2:reportBytes>{content}</ns2:reportBytes>"
            f"<ns2:reportContentType>{self.media_type}</ns2:reportContentType>"
            '<ns2:reportFileID xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:nil="true"/>'
            "</ns2:runReportReturn></ns2:runReportResponse>"
        )

    def fault(self, reason, status=500):
        code = "<env:Code><env:Value>env:Receiver</env:Value></env:Code>"
        return self._envelope(
            f"<env:Fault>{code}<env:Reason><env:Text>{reason}</env:Text></env:Reason></env:Fault>", status
        )

    def _envelope(self, body, status=200):
        text = f'<env:Envelope xmlns:env="{self.SOAP}"><env:Header/><env:Body>{body}</env:Body></env:Envelope>'
        return Answer(text, status, {"Content-Type": "application/soap+xml; charset=utf-8"})
