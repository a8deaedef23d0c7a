from decimal import Decimal
from itertools import count
from typing import Any

import pytest

from console.common.errors import Invalid
from console.flows.dry_run import Sample, compile_until, try_program
from console.flows.host import Failure
from console.flows.program import Program, compile_flow
from console.flows.records.batches import ColumnBatch, Origins, batched
from console.flows.step import Category, Step
from tests.support.flows import NOW, FakeControl, FakeHost, flow_of, run

SUPPLIERS = [
    {"id": "changed", "type": "only_changed", "from": "suppliers", "key": ["id"]},
    {
        "id": "rows",
        "type": "map",
        "from": "changed",
        "fields": {"name": "{{ row.name | upper }}", "n": "{{ row.id * 1.5 }}"},
    },
    {
        "id": "each",
        "type": "for_each",
        "from": "rows",
        "steps": [{"id": "say", "type": "message", "text": "Sent {{ row.name }}"}],
    },
    {"id": "remember", "type": "assign", "parameter": "lastRunTime", "value": "{{ run.started_at }}"},
]
LAST_RUN = [{"name": "lastRunTime", "type": "datetime"}]


def test_the_supplier_flow_passes_each_supplier_once():
    host = FakeHost()
    acme, birch = {"id": 1, "name": "Acme"}, {"id": 2, "name": "Birch"}
    first = run(SUPPLIERS, host, parameters=LAST_RUN, suppliers=[acme])
    second = run(SUPPLIERS, host, parameters=LAST_RUN, suppliers=[acme, birch])

    assert first.records("rows") == [{"name": "ACME", "n": Decimal("1.5")}]
    assert second.report("say").detail == "Sent BIRCH"
    assert host.parameters == {"lastRunTime": NOW}


def prices(count, bad):
    texts = ["secret" if number in bad else str(number) for number in range(1, count + 1)]
    return [
        ColumnBatch({"n": list(range(1, count + 1)), "price": texts}, Origins.in_file("a.csv", range(3, count + 3)))
    ]


def priced(source="given", **more):
    return {"id": "priced", "type": "map", "from": source, "fields": {"price": "{{ row.price | number }}"}, **more}


def statuses(ran):
    return {report.id: report.status for report in ran.outcome.steps}


class Own(Step):
    """Does what a test says, with the context that any step gets."""

    group = Category.READ

    work: Any

    def run(self, context):
        return self.work(context)


def run_own(host, *works, runner=Program.run):
    steps = [Own(id=f"s{number}", type="own", work=work) for number, work in enumerate(works)]
    return runner(compile_flow(flow_of([]).model_copy(update={"steps": steps})), host)


def test_an_error_names_the_record_even_after_other_steps_and_keeps_its_value_private():
    steps = [
        {"id": "even", "type": "filter", "from": "given", "where": "row.n % 2 == 0"},
        {"id": "sorted", "type": "sort", "from": "even", "by": "n desc"},
        priced("sorted"),
        {"id": "later", "type": "message", "text": "x"},
    ]
    ran = run(steps, given=prices(2500, {1234}))

    place = "Record 1234 (a.csv, line 1236): Field “price”:"
    assert ran.failure == Failure("priced", f"{place} The text is not a number.", f"{place} “secret” is not a number.")
    assert statuses(ran) == {"even": "succeeded", "sorted": "succeeded", "priced": "failed", "later": "skipped"}


def test_bad_records_are_set_aside_kept_and_usable():
    host, bad = FakeHost(), {1, 2, 1000, 2500}
    steps = [
        priced(on_error="set_aside"),
        {"id": "lines", "type": "map", "from": "priced.rejected", "fields": {"at": "{{ origin.line }}"}},
        {"id": "causes", "type": "map", "from": "priced.rejected", "fields": {"cause": "{{ row.cause }}"}},
        {"id": "say", "type": "message", "text": "{{ priced.count }} and {{ priced.rejected.count }}"},
    ]
    ran = run(steps, host, given=prices(2500, bad))

    assert ran.records("priced") == [{"price": number} for number in range(1, 2501) if number not in bad]
    assert ran.records("lines") == [{"at": number + 2} for number in sorted(bad)]
    assert (ran.report("say").detail, ran.report("priced").set_aside) == ("2496 and 4", 4)
    cause = "Field “price”: “secret” is not a number."
    assert host.set_aside("priced")[0] == {"n": 1, "price": "secret", "cause": cause}
    assert ran.records("causes")[0] == {"cause": f"Record 1 (a.csv, line 3): {cause}"}
    assert ran.outcome.summary == "Set 4 records aside"


def test_many_records_set_aside_are_kept_in_chunks_even_if_the_run_fails():
    host = FakeHost()
    steps = [priced(on_error="set_aside"), {"id": "end", "type": "stop", "outcome": "failed"}]
    run(steps, host, given=[{"price": "x" * 1000}] * 1500)
    assert len(host.set_aside("priced")) == 1500
    assert 1 < host.failed_records.calls < 10


@pytest.mark.parametrize("text", ["{{ row.prise }}", "{{ row.n + 1 / 0 }}", "{{ given.first.prise }}"])
def test_a_fault_that_is_no_records_own_fails_the_run_instead_of_setting_all_aside(text):
    ran = run([priced(on_error="set_aside", fields={"a": text})], given=prices(3, ()))
    assert ran.failure.step == "priced"
    assert ran.report("priced").set_aside == 0


def test_a_loops_inner_steps_get_one_report_each():
    inner = [
        {"id": "own", "type": "filter", "from": "lines", "where": "row.order == each.row.id"},
        {
            "id": "any",
            "type": "if",
            "condition": "own.count",
            "then": [{"id": "yes", "type": "message", "text": "{{ row.id }}"}],
        },
    ]
    host = FakeHost(traces=True)
    steps = [{"id": "each", "type": "for_each", "from": "orders", "steps": inner}]
    ran = run(steps, host, orders=[{"id": id} for id in range(30)], lines=[{"order": 1}, {"order": 1}, {"order": 2}])

    assert [(each.id, each.depth, each.records) for each in ran.outcome.steps] == [
        ("each", 0, 30),
        ("own", 1, 3),
        ("any", 1, None),
        ("yes", 2, None),
    ]
    assert (ran.report("yes").message, ran.report("yes").detail) == ("", "1\n2")
    assert (len(host.kept("own", "received")), len(host.kept("own", "sent"))) == (20, 3)


def test_a_fault_in_a_loop_names_the_turn_and_the_inner_step():
    inner = [{"id": "say", "type": "message", "text": "{{ row.price | number }}"}]
    ran = run([{"id": "each", "type": "for_each", "from": "given", "steps": inner}], given=prices(3, {2}))
    assert ran.failure.step == "say"
    assert ran.failure.message == "Record 2 (a.csv, line 4) of the loop “each”: The text is not a number."


def test_traces_are_capped_and_only_kept_when_wanted():
    step, records = {"id": "all", "type": "filter", "from": "given", "where": "true"}, [{"a": "x" * 50_000}] * 30
    plain, traced = FakeHost(), FakeHost(traces=True)
    run([step], plain, given=records)
    run([step], traced, given=records)
    assert not plain.chunks
    assert traced.kept("all", "sent") == [{"a": "x" * 1000 + "…"}] * 20


def test_stop_ends_the_run_from_inside_other_steps():
    stop = {"id": "end", "type": "stop", "text": "Nothing for {{ run.id }}"}
    steps = [
        {"id": "next", "type": "run_integration", "integration": "NEXT", "parameters": {"n": "{{ 1 + 1 }}"}},
        {"id": "check", "type": "if", "condition": "false", "else": [stop]},
        {"id": "later", "type": "message", "text": "x"},
    ]
    ran = run(steps)
    assert statuses(ran) == {"next": "succeeded", "check": "succeeded", "end": "succeeded", "later": "skipped"}
    assert (ran.failure, ran.outcome.chained) == (None, [("NEXT", {"n": 2})])
    assert run([stop | {"outcome": "failed"}]).failure.detail == "Nothing for 1"
    assert "Nothing" not in run([stop | {"outcome": "failed"}]).failure.message
    assert run([stop | {"outcome": "failed", "text": "No file"}]).failure.message == "No file"


def test_assign_is_not_seen_by_its_own_run_and_never_empties_a_watermark():
    say = {"id": "say", "type": "message", "text": "{{ params.lastRunTime }}"}
    assert run([SUPPLIERS[-1], say], parameters=LAST_RUN).report("say").detail == "1970-01-01T00:00:00Z"
    latest = SUPPLIERS[-1] | {"value": "{{ given.records | max(attribute='at') }}"}
    assert run([latest], parameters=LAST_RUN, given=[]).outcome.assigned == {}
    failure = run([latest], parameters=LAST_RUN, given=[{"at": "secret"}]).failure
    assert "secret" in failure.detail
    assert "secret" not in failure.message


def test_a_halt_ends_the_run_between_batches():
    ran = run([priced()], FakeHost(control=FakeControl(halt_after=6)), given=prices(5000, ()))
    assert (ran.outcome.halted, ran.failure, statuses(ran)) == (True, None, {"priced": "aborted"})


def test_connections_open_once_and_last_acts_wait_for_success():
    host, seen = FakeHost(connections={"c": "open"}), []

    def archive(context):
        context.connect("c")
        context.wrote(21, "Wrote {records} to a file")
        context.at_end(lambda: seen.append(list(host.open)))

    assert run_own(host, archive, archive).summary == "Wrote 42 records to a file"
    assert (seen, host.open) == ([["c"], ["c"]], [])
    assert run_own(host, archive, lambda context: context.connect("gone")).failure.connection == "gone"
    assert (len(seen), host.open) == (2, [])


def test_an_unexpected_fault_fails_the_step_and_quotes_nothing(caplog):
    word = "hunter2"
    outcome = run_own(FakeHost(), lambda context: context.at_end(lambda: int(word)), lambda context: None)
    assert outcome.failure.step == "s0"
    assert "ValueError" in outcome.failure.message
    assert word not in f"{outcome}{caplog.text}"


def test_a_trial_reads_the_first_records_and_leaves_no_mark():
    host = FakeHost()

    def endless(context):
        context.memory.remember("s0", {"key": "x"})
        context.at_end(pytest.fail)
        return context.collect(batched({"n": number} for number in count()))

    dry_run = run_own(host, endless, runner=try_program)
    assert dry_run.samples["s0"] == Sample(["n"], [{"n": number} for number in range(50)])
    assert not dry_run.outcome.failure
    assert not host.memory.kept
    assert run_own(host, lambda context: context.control.before_write(), runner=try_program).outcome.failure


def test_a_trial_stops_at_the_given_step_whatever_follows():
    inner = [{"id": "next", "type": "run_integration", "integration": "NEXT"}, {"id": "broken", "type": "map"}]
    draft = {"name": "x", "steps": [{"id": "check", "type": "if", "condition": "true", "then": inner}, {"id": "x"}]}

    outcome = try_program(compile_until(draft, "next"), FakeHost()).outcome
    assert [(each.id, each.status) for each in outcome.steps] == [("check", "succeeded"), ("next", "skipped")]
    with pytest.raises(Invalid, match=r"steps\.0\.then\.1\.from"):
        compile_until(draft, "broken")
