from console.common.validation import Code
from console.flows.fields import Kind, setting
from console.flows.web.vendors import PRESETS
from schedules.gallery.base import Data, GalleryTemplate, TemplateInputs

# Looking back finds accounts that were committed late, and only_changed then drops the ones already announced.
QUERY = (
    "SELECT Id, Name FROM Account"
    " WHERE CreatedDate >= {{ run.previous_success_time - minutes(5) }} AND CreatedDate < {{ run.event_time }}"
    " ORDER BY CreatedDate, Id"
)
MAX_NAMED = 10_000  # even with the longest names, these fit into the posts that one message may take
HEADING = "New accounts in Salesforce: {{ new.count }}"
NAMES = '{{ named.records | join("\\n", attribute="Name") }}'


class NewAccounts(GalleryTemplate):
    slug = "salesforce-to-slack"
    title = "New Salesforce accounts to Slack"
    summary = "Posts the number and the names of the accounts that were created since the last successful run."
    icon = "message-square"
    when = "On starting, then hourly on Thursdays"
    promise = "The next message covers its hour too. The first message covers every account that there is."

    salesforce: Code = setting(Kind.CONNECTION, "Salesforce", "An HTTP connection to your Salesforce.", types=["http"])
    slack: Code = setting(Kind.CONNECTION, "Slack channel", "", types=["slack"])

    def flow(self, inputs: TemplateInputs) -> Data:
        query = PRESETS["Salesforce: a query"] | {"connection": self.salesforce, "query": {"q": QUERY}}
        post = {"type": "notify", "connection": self.slack, "subject": HEADING}
        return {
            "steps": [
                {"id": "accounts", "type": "http", **query},
                # Only the id is compared, or an account that was renamed would be announced again.
                {"id": "ids", "type": "map", "from": "accounts", "fields": {"Id": "{{ row.Id }}"}},
                {"id": "new", "type": "only_changed", "from": "ids", "key": ["Id"]},
                {
                    "id": "few_enough",
                    "type": "if",
                    "condition": f"{{{{ new.count <= {MAX_NAMED} }}}}",
                    "then": [
                        {"id": "named", "type": "lookup", "from": "new", "in": "accounts", "match": {"Id": "Id"}},
                        {"id": "post_names", **post, "text": NAMES},
                    ],
                    "else": [{"id": "post_count", **post, "text": "That is too many to name here."}],
                },
            ]
        }

    def schedule(self) -> Data:
        return {"rules": [{"kind": "interval", "every": 1, "unit": "hour", "weekdays": ["TH"]}], "run_on_start": True}
