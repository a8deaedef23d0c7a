"""Each action in plain words."""

ACTIONS = {
    "Sign-ins and refusals": {
        "access.sign_in": "Signed in",
        "access.sign_out": "Signed out",
        "access.failed": "Failed to sign in",
        "access.wrong_code": "Gave a wrong code for a second factor",
        "access.end": "Ended a sign-in",
        "access.throttled": "Was held back after failed sign-ins",
        "access.refused": "Was refused",
        "access.emergency": "Got round single sign-on, as an emergency administrator",
    },
    "Users": {
        "user.add": "Added a user",
        "user.change": "Changed a user",
        "user.delete": "Deleted a user",
        "user.invite": "Made an invitation link",
        "user.reset": "Made a link to reset a password",
    },
    "Second factors": {
        "factor.set_up": "Set up a second factor",
        "factor.turn_off": "Turned off a second factor",
        "factor.reset": "Reset a second factor",
        "factor.recover": "Used a recovery code",
        "factor.renew_codes": "Made new recovery codes",
        "factor.require": "Changed which roles need a second factor",
    },
    "Tokens": {"token.issue": "Issued an API token", "token.revoke": "Revoked an API token"},
    "Single sign-on": {"sso.change": "Changed single sign-on", "sso.test": "Tested single sign-on"},
    "Links to single sign-on": {
        "identity.link": "Linked a user to single sign-on",
        "identity.unlink": "Unlinked a user from single sign-on",
        "identity.dismiss": "Dismissed someone who was waiting to be let in",
    },
    "Connections": {
        "connection.add": "Added a connection",
        "connection.change": "Changed a connection",
        "connection.failed_test": "Tested settings that failed, and were not saved",
        "connection.create_table": "Created a table",
        "connection.add_column": "Added a column to a table",
        "connection.put_file": "Put an uploaded file in a folder",
        "connection.browse": "Looked into a connection to fill in a form",
        "connection.delete": "Deleted a connection",
    },
    "Integrations": {
        "integration.add": "Added an integration",
        "integration.edit": "Edited a draft",
        "integration.restore": "Restored a version to the draft",
        "integration.try": "Tried a step",
        "integration.from_file": "Uploaded a file to start from",
        "integration.sample": "Uploaded a sample file",
        "integration.label": "Changed labels",
        "integration.activate": "Activated a version",
        "integration.deactivate": "Deactivated an integration",
        "integration.delete": "Deleted an integration",
    },
    "Parameters": {"parameters.set": "Set parameters"},
    "Already taken": {"memory.reset": "Reset what was already taken"},
    "Schedules": {
        "schedule.add": "Added a schedule",
        "schedule.edit": "Edited a schedule",
        "schedule.start": "Started a schedule",
        "schedule.stop": "Stopped a schedule",
        "schedule.pause": "Paused a schedule",
        "schedule.resume": "Resumed a schedule",
        "schedule.run_as": "Changed who a schedule runs as",
        "schedule.skip": "Asked to skip a run",
        "schedule.unskip": "Took back a skip",
        "schedule.delete": "Deleted a schedule",
    },
    "Calendars": {
        "calendar.add": "Added a calendar",
        "calendar.edit": "Edited a calendar",
        "calendar.delete": "Deleted a calendar",
    },
    "Tables": {
        "table.add": "Added a table",
        "table.change": "Changed a table",
        "table.export": "Exported a table",
        "table.delete": "Deleted a table",
    },
    "Runs": {
        "run.submit": "Submitted a run",
        "run.resubmit": "Resubmitted a run",
        "run.abort": "Aborted a run",
        "run.release": "Released a waiting run",
        "run.run_as": "Handed over waiting runs",
    },
    "Failed records": {
        "failed_record.correct": "Corrected a failed record",
        "failed_record.retry": "Retried failed records",
        "failed_record.confirm": "Confirmed that records arrived",
        "failed_record.dismiss": "Dismissed failed records",
    },
    "Backfills": {"backfill.start": "Started a backfill", "backfill.abort": "Aborted a backfill"},
    "Runtimes": {
        "runtime.add": "Added a runtime",
        "runtime.change": "Changed a runtime",
        "runtime.delete": "Deleted a runtime",
        "runtime.pause_all": "Paused all",
        "runtime.resume_all": "Resumed all",
        "runtime.run_skipped": "Ran what Pause all skipped",
        "runtime.leave_skipped": "Left what Pause all skipped",
    },
    "Approvals": {
        "change.propose": "Proposed a change",
        "change.approve": "Approved a change",
        "change.reject": "Rejected a change",
        "change.withdraw": "Withdrew a change",
        "change.lapse": "Let a change lapse",
        "change.emergency": "Applied a change in an emergency",
        "change.review": "Reviewed an emergency",
    },
    "Alert rules": {
        "alert_rule.add": "Added an alert rule",
        "alert_rule.edit": "Edited an alert rule",
        "alert_rule.test": "Tested an alert rule",
        "alert_rule.delete": "Deleted an alert rule",
    },
    "The Dashboard": {"dashboard.acknowledge": "Acknowledged a problem"},
    "Configuration as files": {"configuration.apply": "Applied a folder of files"},
    "Exports": {"export.download": "Exported"},
    "Settings": {"settings.change": "Changed settings"},
    "Keys": {"keys.rotate": "Replaced the keys"},
    "The installation": {
        "installation.backup": "Made a backup",
        "installation.restore": "Restored a backup",
        "installation.move": "Moved to PostgreSQL",
        "installation.data": "Noted holiday and time zone data",
    },
    "The clock": {"clock.jump": "Believed a jump of the clock", "clock.rewind": "Brought schedules back to now"},
    "The sample": {"sample.add_supplier": "Added a sample supplier"},
    "Housekeeping": {"history.seal": "Protected new history against edits", "history.prune": "Deleted old runs"},
}
WORDS = {action: words for actions in ACTIONS.values() for action, words in actions.items()}

# The fields that are shown under other words, by action.
FIELDS = {
    "history.prune": {"horizon": "runs from before"},
    "history.seal": {"rows": "how many", "backdated": "slipped in", "vanished": "deleted too soon"},
    "run.resubmit": {"of": "repeats run"},
    "installation.data": {"holidays": "holiday data", "tzdata": "time zone data"},
}
OF_A_SEAL = FIELDS["history.seal"]
# The values that are shown as the pages that set them call them, by field.
VALUES = {
    "mode": {"adhoc": "Ad hoc request", "schedule": "As part of schedule"},
    "tracing": {"steps": "Steps", "payloads": "Steps and payloads"},
}


def of(action: str) -> str:
    return WORDS.get(action) or action.replace(".", ": ").replace("_", " ").capitalize()


def choices() -> list[tuple[str, object]]:
    groups: list[tuple[str, object]] = [("", "Any")]
    for heading, actions in ACTIONS.items():
        subject = next(iter(actions)).partition(".")[0]
        whole = [(subject, f"{heading}: all")] if len(actions) > 1 else []
        groups.append((heading, [*whole, *actions.items()]))
    return groups
