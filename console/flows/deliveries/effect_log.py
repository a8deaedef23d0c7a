"""The delivery log of a step that makes one effect at a time. It uses one of these forms:

log.once(send)                    one effect for the run, or for the turn of a loop
log.together(records, send)       one effect that holds records, such as a file
with log.effect() as effect: …    the same, for a step that passes records on as it reads them
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import compress
from typing import NoReturn
from uuid import uuid4

from console.flows.context import Context
from console.flows.deliveries.basis import basis_of
from console.flows.deliveries.cargo import Cargo
from console.flows.deliveries.deletions import deletes_by_record
from console.flows.deliveries.effect import Effect
from console.flows.deliveries.entries import WHOLE, Intent
from console.flows.deliveries.identities import KEY, NO_KEY, Identified, identity
from console.flows.deliveries.index import Earlier
from console.flows.deliveries.log import CUT_OFF, DeliveryLog, already_line, run_named, unanswered
from console.flows.deliveries.remainder import can_be_divided, narrow
from console.flows.errors import Fate, StepError, TurnEnded, UnknownOutcome
from console.flows.records.batches import Batch
from console.flows.records.digests import digest
from console.flows.records.store import Records
from console.flows.records.values import Record

MAX_UNKNOWNS = 5  # in a row, before a loop stops
MAX_LISTED_APART = 10_000  # records of one commit or file: as many as a person can answer for at once


class EffectLog(DeliveryLog):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._replies: dict[str, Sequence[Record]] = {}
        self._unknowns = 0
        self._cargo: Cargo | None = None
        self._notes_deletions = deletes_by_record(self._route) and any(
            self._outbox.deliveries.read(later.target, (), 0) for later in self._route.undone
        )

    def _begin(self, context: Context) -> None:
        if not self._cargo:  # or `carry` has called it
            super()._begin(context)
            self._replies = context.outbox.replies[context.step_id]

    @contextmanager
    def effect(self, resumed: Earlier | None = None, *, resumable: bool = False, what: str = "") -> Iterator[Effect]:
        """The block makes one effect. If it ends well, that was delivered; with a plain StepError, it was not.

        `what` tells a person which effect it is, if the step makes several.
        """
        context, step = self._context, self._step
        intent = (
            self.resume(resumed) if resumed else Intent(str(uuid4()), step.id, step.target, b"", is_resumable=resumable)
        )
        if resumed:
            self._outbox.flush()
        effect = Effect(context, intent, is_resumed=bool(resumed))
        fate = Fate.NOT_ARRIVED if resumable else Fate.UNKNOWN
        if self._route.takes_turn or not resumable:
            intent.rejections = [context.rejection(None, 0, CUT_OFF.within(what) if what else CUT_OFF, fate, intent.id)]
        try:
            yield effect
        except UnknownOutcome as error:
            effect.begin()
            self._leave_unknown(intent, error.within(what) if what else error, fate)
        except BaseException as error:
            if effect.has_begun and (isinstance(error, StepError) or not effect.may_have_left):
                self.refused(intent)
            raise
        if effect.has_records and context.transaction:
            effect.replaces = self._replacing.pop(intent.id, [])
            context.transaction.absorb(effect)
        elif effect.has_records:
            effect.begin()
            self._outbox.changes.dropped += effect.replaces
            self._outbox.changes.dropped_turns += effect.replaces_turns
            self.delivered(intent, effect.reply, effect.without, keep=not step.gives_records or step.keeps_memory)
            self._unknowns = 0
        if effect.unknown and not self._route.takes_turn:  # only the source has those records, so it must not move on
            raise unanswered(effect.unknown)

    def _leave_unknown(self, intent: Intent, error: StepError, fate: Fate) -> NoReturn:
        self._unknowns += 1
        try:
            self._context.reject_whole(error, fate, delivery=intent.id)
        except TurnEnded:
            if self._unknowns < MAX_UNKNOWNS:
                raise
        raise error.as_step_error().within(f"{MAX_UNKNOWNS} in a row got no sure answer")

    def unsent(self, effect: Effect, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Leaves out the records that an earlier run sent. Pass those that then go into the effect to `add`."""
        for batch in batches:
            found = self.earlier(batch)
            if any(found):
                self._leave_out(effect, batch, found)
                batch = batch.where([not each for each in found])
            if batch:
                yield batch

    def _leave_out(self, effect: Effect, batch: Batch, found: Sequence[Earlier | None]) -> None:
        """An unknown commit or file is listed by its records where a Retry could take those, so the run can go on."""
        apart = {at: each for at, each in enumerate(found) if each and each.is_unknown and self._can_list_apart(each)}
        for earlier in {each.id: each for each in apart.values()}.values():
            own = {at: each.delivery for at, each in apart.items() if each.id == earlier.id}
            cause = StepError(
                f"Run {earlier.run} sent it together with others, and it is not known whether they arrived."
            )
            self._context.list_apart(batch.take(list(own)), cause, list(own.values()))
        self.pass_over(found)
        effect.passed_over(each for at, each in enumerate(found) if at not in apart)

    def _can_list_apart(self, earlier: Earlier) -> bool:
        if self._route.takes_turn or self._route.obstacle or self._context.transaction:
            return False
        return bool(self._index and earlier.size <= MAX_LISTED_APART and self._index.has_one_part(earlier.id))

    def together(self, records: Records, send: Callable[[Records, Effect], Sequence[Record]]) -> Sequence[Record]:
        """One effect that holds records, such as a new file. Returns its reply, or if none is needed the last one's.

        Records that come only once are each sent only once. Others are sent by each due time.
        """
        if not (records.count and can_be_divided(self._route)):
            return self.once(lambda effect: send(records, effect))
        context, wanted = self._context, []
        with self.effect() as effect:
            for batch in records.batches():
                context.control.check()
                identified = self._identifier.of(context, batch)
                self._leave_out(effect, batch, found := self.recall(identified))
                wanted.append(bytes(not each for each in found))
                effect.add(list(compress(identified.identities, wanted[-1])))
            if not effect.has_records:
                effect.reply = self.reply(effect.latest) if effect.latest else ()
            elif not all(map(all, wanted)):
                effect.reply = send(narrow(context, records, wanted), effect)
            else:
                effect.reply = send(records, effect)
        return effect.reply

    def carry(self, perform: Callable[[], Records | None]) -> Records | None:
        """Performs a step that delivers other steps' files, with only the records that it has yet to deliver."""
        context = self._context
        cargo = self._cargo = Cargo(context)
        try:
            for run, count in cargo.delivered.items():
                context.say_count(count, already_line(run))
            for earlier in (each for each in cargo.unknown if each.is_resumable):
                cargo.load(earlier)
                perform()
            cargo.load()
            unsure = next((each for each in cargo.unknown if not each.is_resumable), None)
            is_skipped = (unsure and not cargo.is_loaded) or (cargo.is_spent and self._step.id in self._outbox.made)
            if is_skipped:
                context.count(0)
            given = None if is_skipped else perform()
        finally:
            self._cargo = None
            self._outbox.carried.pop(self._step.id, None)
        if unsure:  # only the source has those records, so it must not move on
            raise unanswered(unsure)
        return given

    def carried_before(self) -> list[Record]:
        """The replies to the step's earlier deliveries of the records that its file now leaves out."""
        for earlier in sorted(self._cargo.earlier.values(), key=lambda each: each.run) if self._cargo else ():
            if not (earlier.is_unknown or earlier.id in self._replies):
                self._replies[earlier.id] = self.reply(Earlier(earlier.id, earlier.run))
        return [record for reply in self._replies.values() for record in reply]

    @property
    def has_nothing_to_carry(self) -> bool:
        return bool(self._cargo and self._cargo.is_spent)

    def once(
        self, send: Callable[[Effect], Sequence[Record]], *, resumable: bool = False, again: bool = False
    ) -> Sequence[Record]:
        """The step's one effect, for the run or for this turn of a loop. Returns its reply, or the one that was stored.

        With `again` it is made even if it was made before.
        """
        return self.once_for([""], lambda effect, _: send(effect), resumable=resumable, again=again)

    def once_for(
        self,
        addressees: Sequence[str],
        send: Callable[[Effect, Sequence[str]], Sequence[Record]],
        *,
        resumable: bool = False,
        again: bool = False,
    ) -> Sequence[Record]:
        """As `once`, for an effect that may reach only some. `send` is given those who have yet to get it."""
        context, cargo, whole = self._context, self._cargo, self._whole()
        identities = [_for(whole.identities[0], addressee) for addressee in addressees]
        found = self.recall(Identified(identities, list(whole.standings) * len(identities)))
        found = [None] * len(found) if again else found
        found = cargo.still_binding(found, is_for_turn=self._is_for_turn) if cargo else found
        unknown = next((each for each in found if each and each.is_unknown), None)
        if unknown and not (resumable and unknown.is_resumable):
            if not self._is_for_turn or (cargo and cargo.is_loaded):
                raise unanswered(unknown)
            self.pass_over([unknown])
            raise TurnEnded
        if not unknown and all(found) and (earlier := found[0]):
            self._pass_over_whole(earlier)
            return self._replies.setdefault(earlier.id, self.reply(earlier))
        waiting = [position for position, each in enumerate(found) if unknown or not each]
        with self.effect(unknown, resumable=resumable) as effect:
            effect.add([identities[position] for position in waiting])
            if not (self._is_for_turn and context.row):
                effect.intent.about = WHOLE
                effect.voided = [self._step.id, *(step.id for step in self._route.undone)] if self._route.undone else ()
            elif not (cargo and cargo.is_loaded):  # it adds to an earlier file, and replaces none
                effect.intent.about = self._note_version(effect.id, identities, context.row)
            effect.reply = self._replies[effect.id] = send(effect, [addressees[position] for position in waiting])
            if effect.without and cargo:  # those whom it missed have yet to get the records
                self._outbox.changes.dropped_turns += [(effect.id, name, "") for name in cargo.names_in_log]
        if self._notes_deletions:
            self._outbox.deleted.add((self._step.id, whole.identities[0]))
        return effect.reply

    def _pass_over_whole(self, earlier: Earlier) -> None:
        context, source = self._context, self._route.source
        count = context.source(source).count if source else 1
        if context.in_loop or (source and count):
            self.pass_over([earlier] * count)
        else:
            line = f"This was already delivered by {run_named(earlier.run)}."
            context.already_delivered(count, "")
            context.say(line)

    @property
    def _is_for_turn(self) -> bool:
        return bool(self._route.loops) and not self._route.source

    def _whole(self) -> Identified:
        """Each due time makes its own effect, and a retry or resubmit makes another only if its records differ."""
        context = self._cargo.in_full if self._cargo else self._context
        if self._is_for_turn and context.row:
            return self._identifier.of(context, context.row)
        key = digest([turn.digest() for turn in context.turns] or context.run.original_id)
        return Identified([identity(key, basis_of(context))])


def _for(whole: str, addressee: str) -> str:
    return whole[: -len(NO_KEY)] + digest([whole, addressee])[KEY] if addressee else whole
