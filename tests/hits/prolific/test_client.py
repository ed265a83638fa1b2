"""What is particular to the Prolific client."""

import json
from dataclasses import replace

import pytest

from crowdtrial.hits.addresses import completion_code, return_code
from crowdtrial.hits.arrival import Exit
from crowdtrial.hits.marketplace import BatchState, Charges, NotYet, OutcomeUnknown, Refused, SubmissionStatus
from crowdtrial.hits.standins.wire import json_reply
from tests.hits.rig import DAY, HOUR, OFFER, SECRET, bonus_for, lose_reply, submission_of


@pytest.fixture
def rig(make_rig):
    return make_rig("prolific")


def changed(**fields):
    return lambda deliver: json_reply(200, json.loads(deliver().body) | fields)


def test_the_study_says_what_the_study_file_says(make_rig):
    earlier, project = "a" * 24, "b" * 24
    filters = {"approval_rate": {"lower": 95}, "fluent-languages": ["19"]}
    rig = make_rig("prolific", filters=filters, exclude_studies=[earlier], project=project, max_concurrent=2)
    seen = []
    rig.intercept("POST /studies/", lambda deliver: seen.append(deliver()) or seen[0])
    rig.publish(description="Is 1 < 2?\n\nSay so.", content_warning="Strong language", minutes=7.5)
    study = json.loads(seen[0].body)
    assert study["description"] == "<p>Is 1 &lt; 2?</p><p>Say so.</p>"
    assert (study["reward"], study["estimated_completion_time"], study["project"]) == (150, 7, project)
    assert study["external_study_url"].endswith("&SESSION_ID={{%SESSION_ID%}}&STUDY_ID={{%STUDY_ID%}}")
    assert study["filters"][:3] == [
        {"filter_id": "approval_rate", "selected_range": {"lower": 95}},
        {"filter_id": "fluent-languages", "selected_values": ["19"]},
        {"filter_id": "previous_studies_blocklist", "selected_values": [earlier]},
    ]
    actions = {each["code"]: each["actions"][0]["action"] for each in study["completion_codes"]}
    returns = {return_code(SECRET, reason): "REQUEST_RETURN" for reason in Exit}
    assert actions == {completion_code(SECRET): "MANUALLY_REVIEW", **returns} and len(returns) == 3
    assert study["content_warning_details"] == "Strong language"
    assert [bool(rig.accept()) for _ in range(3)] == [True, True, False]


def test_an_earlier_studys_participants_are_kept_out(make_rig, rig):
    earlier = rig.publish()
    veteran = rig.work().worker
    later = make_rig("prolific", exclude_studies=[earlier.id]).publish(key="second")
    assert not rig.standin.accept(veteran, later.id)
    assert rig.accept(later)


def test_a_lost_reply_leaves_a_draft_that_can_be_deleted_or_finished(rig):
    for finish in (False, True):
        rig.intercept("POST /studies/", lose_reply)
        with pytest.raises(OutcomeUnknown):
            rig.publish()
        (draft,) = rig.market.batches()
        assert (draft.state, draft.open_places, rig.accept()) == (BatchState.DRAFT, 0, None)
        if not finish:
            rig.market.delete(draft.id), rig.market.delete(draft.id)
            assert rig.market.batches() == []
    assert rig.publish().id == draft.id
    rig.market.delete(draft.id)
    assert rig.market.batch(draft.id).state is BatchState.OPEN


def test_a_draft_refused_for_its_pay_is_published_with_the_corrected_pay(rig):
    with pytest.raises(Refused, match="below the minimum"):
        rig.publish(reward_cents=106)
    assert rig.publish(reward_cents=107).reward_cents == 107
    assert len(rig.standin.truth().batches) == 1


def test_a_draft_deleted_on_the_site_is_made_again(rig):
    with pytest.raises(Refused):
        rig.publish(reward_cents=1)
    rig.market.delete(rig.market.batches()[0].id)
    assert rig.publish().state is BatchState.OPEN


def test_a_study_renamed_on_the_site_is_not_published_again(rig):
    batch = rig.publish()
    rig.intercept("GET /studies/", changed(results=[{"id": batch.id, "internal_name": None}]), times=9)
    assert rig.publish().id == batch.id


def test_an_account_without_group_blocklists_can_still_publish(rig):
    refusal = json_reply(400, {"error": {"detail": {"filters": ["Unknown filter participant_group_blocklist"]}}})
    rig.intercept("POST /studies/", lambda deliver: refusal)
    assert rig.publish().state is BatchState.OPEN


def test_a_made_up_id_does_not_stop_the_barring_of_others(rig):
    rig.publish()
    workers = [rig.standin.worker_id(number) for number in range(4)]
    rig.intercept("POST /participant-groups/{id}/participants/", lambda deliver: json_reply(400, {}), times=3)
    rig.market.bar(workers)
    assert sum(bool(rig.standin.accept(worker)) for worker in workers) == 1


@pytest.mark.parametrize(
    ("term", "value", "message"),
    [("currency", "GBP", "pays in GBP"), ("fee_percent", 42.8, r"quotes \$6.81 where the budget allows for \$6.36")],
)
def test_nothing_is_drafted_on_other_terms_than_the_budgets(rig, term, value, message):
    setattr(rig.standin.terms, term, value)
    with pytest.raises(Refused, match=message):
        rig.publish()
    assert not rig.standin.truth().batches


def test_a_rise_in_fees_stops_added_places_and_bonuses(rig):
    batch = rig.publish()
    rig.standin.terms.fee_percent = 42.8
    for attempt in (lambda: rig.market.set_places(batch.id, 9), lambda: rig.pay(bonus_for(rig.work()))):
        with pytest.raises(Refused, match="fee_percent"):
            attempt()


def test_the_workspace_and_project_must_be_unmistakable(make_rig):
    rig = make_rig("prolific", project="c" * 24)
    rig.intercept("GET /workspaces/", changed(results=[{"id": "a" * 24, "title": "A"}, {"id": "b" * 24, "title": "B"}]))
    with pytest.raises(Refused, match=rf"prolific.workspace .* {'b' * 24} \(B\)"):
        rig.market.account()
    rig.standin.terms.project = "d" * 24
    with pytest.raises(Refused, match="no such project"):
        rig.publish()


def test_a_bonus_that_is_read_a_hundred_times_too_large_is_not_paid(rig):
    rig.publish()
    rig.intercept("POST /submissions/bonus-payments/", changed(amount=12_500))
    with pytest.raises(Refused, match=r"\$1.25 as \$125.00"):
        rig.pay(bonus_for(rig.work()))
    assert not rig.payments()


def test_the_record_of_a_bonus_lags(rig):
    rig.publish()
    work = rig.work()
    rig.pay(bonus_for(work))
    assert (len(rig.payments()), rig.market.bonuses(work.batch, work.assignment)) == (1, [])


def test_a_return_is_requested_once_and_the_participant_can_still_get_a_bonus(rig):
    rig.publish()
    place = rig.accept()
    work, calls = rig.finish(place), rig.record()
    rig.market.request_return(work, "You withdrew."), rig.market.request_return(work, "You withdrew.")
    assert (calls.count("POST /submissions/{id}/request-return/"), rig.status(work)) == (1, SubmissionStatus.SUBMITTED)
    rig.standin.give_back(place)
    with pytest.raises(Refused, match="RETURNED"):
        rig.market.approve(work)
    rig.pay(bonus_for(work))
    assert rig.payments() == [("bonus", work.worker, 125)]


def test_a_short_rejection_is_refused_before_any_call(rig):
    rig.publish()
    work, calls = rig.work(), rig.record()
    with pytest.raises(Refused, match="100 characters or more, not 99"):
        rig.market.reject(work, "x" * 99)
    assert calls == []


def test_time_lapses_places_and_approves_work(rig):
    rig.publish()
    idle, work = submission_of(rig.accept()), rig.work()
    assert rig.status(idle) is SubmissionStatus.WORKING
    rig.now += HOUR
    assert (rig.status(idle), rig.status(work)) == (SubmissionStatus.TIMED_OUT, SubmissionStatus.SUBMITTED)
    rig.now += 21 * DAY
    assert rig.status(work) is SubmissionStatus.APPROVED


def test_a_passing_status_counts_as_open_and_is_stopped_later(rig):
    batch = rig.publish()

    def processing(call, deliver):
        if call.writes:
            return json_reply(400, {"error": {"detail": "Not now."}})
        return changed(status="PROCESSING")(deliver)

    rig.standin.hook = processing
    assert rig.market.batch(batch.id).state is BatchState.OPEN
    with pytest.raises(NotYet, match="still processing"):
        rig.market.close(batch.id)


def test_a_listing_without_links_ends_at_the_404(rig):
    batch = rig.market.publish("first", OFFER, 3)
    rig.work()

    def without_links(deliver):
        reply = deliver()
        return json_reply(reply.status, {"results": json.loads(reply.body).get("results")})

    rig.intercept("GET /submissions/", without_links, times=9)
    assert len(rig.market.submissions(batch.id)) == 1


def test_offsets_are_followed_but_never_to_another_address(rig):
    rig.publish()
    for number in range(44):
        rig.open(secret=f"study {number}", folder=rig.folder / str(number)).bar([rig.standin.worker_id(1)])
    last = rig.open(secret="study 43", folder=rig.folder / "notes lost")
    calls = rig.record()
    last.bar([rig.standin.worker_id(2)])
    assert (calls.count("GET /participant-groups/"), calls.count("POST /participant-groups/")) == (3, 0)

    calls, link = [], {"next": {"href": "http://127.0.0.1:9/elsewhere/?offset=2"}}
    rig.standin.hook = lambda call, deliver: calls.append(call.name) or changed(_links=link)(deliver)
    assert len(rig.market.filters()) == 3
    assert calls == ["GET /filters/"] * 2


def test_a_draft_is_on_offer_to_nobody_and_is_published_with_todays_offer(rig):
    draft = rig.market.draft("first", replace(OFFER, content_warning="Strong language"), 2)
    assert (draft.state, rig.accept(), rig.market.draft("first", OFFER, 4).id) == (BatchState.DRAFT, None, draft.id)
    seen = []
    rig.intercept("POST /studies/{id}/transition/", lambda deliver: seen.append(deliver()) or seen[0])
    batch = rig.publish(3, reward_cents=200)
    assert (batch.id, batch.open_places, batch.reward_cents) == (draft.id, 3, 200)
    assert json.loads(seen[0].body)["content_warnings"] == []
    assert rig.market.draft("first", OFFER, 9) == batch


def test_the_time_limit_is_the_one_that_prolific_kept(rig):
    rig.standin.terms.time_limit = 25
    assert rig.publish().allowed_minutes == rig.open().batches()[0].allowed_minutes == 25


@pytest.mark.parametrize("approved", [0, 2])
def test_a_raise_on_the_site_shows_in_the_reward_and_the_charges(rig, approved):
    batch = rig.publish(5)
    for _ in range(approved):
        rig.market.approve(rig.work())
    rig.standin.raise_reward(batch.id, 300)
    assert rig.open().batches()[0].reward_cents == 300
    assert rig.market.charges(batch.id) == Charges(300 * approved, 0, (100 + 20) * approved)


def test_a_bonus_is_charged_after_its_lag_and_a_dropped_one_never(rig):
    batch, work = rig.publish(), rig.work()
    rig.standin.drop_bonuses()
    rig.pay(bonus_for(work, 50)), rig.pay(bonus_for(work, 300))
    assert rig.market.charges(batch.id).total_cents == 0
    rig.now += HOUR
    assert rig.market.charges(batch.id) == Charges(0, 300, 120)
    assert [paid.cents for paid in rig.market.bonuses(batch.id, work.assignment)] == [300]


def test_bonuses_go_one_at_a_time_since_one_that_overlaps_is_lost(rig):
    rig.publish()
    work, stranger = rig.work(), rig.open(folder=rig.folder / "copy")

    def meanwhile(deliver):
        bonus = bonus_for(work, 50)
        with pytest.raises(NotYet, match="Another bonus"):
            rig.open().send_bonus(bonus, rig.market.prepare_bonus(bonus))
        stranger.send_bonus(bonus, stranger.prepare_bonus(bonus))
        return deliver()

    rig.intercept("POST /bulk-bonus-payments/{id}/pay/", meanwhile)
    rig.pay(bonus_for(work, 300))
    assert rig.payments() == [("bonus", work.worker, 300)]


def test_a_decliner_who_stays_is_paid_in_the_end(rig):
    batch, place = rig.publish(), rig.accept()
    rig.standin.hand_in_declined(place)
    (listed,) = rig.market.submissions(batch.id)
    assert listed.code == return_code(SECRET)
    rig.now += rig.policy.auto_approve_days * DAY
    assert rig.payments() == [("reward", place.worker, 150)]


def test_demographics_can_be_fetched_again_and_again(make_rig):
    rig = make_rig("prolific", http=True)
    batch, work, returned = rig.publish(), rig.work(), rig.accept()
    rig.standin.give_back(returned)
    for _ in range(3):
        rows = {row.submission.worker: row.demographics for row in rig.market.demographics(batch.id)}
        assert (set(rows[work.worker]), rows[returned.worker]) == ({"age", "country_of_residence"}, {})
    rig.intercept("POST /studies/{id}/demographic-export/", lambda deliver: json_reply(200, {}))
    with pytest.raises(Refused, match="collect --from"):
        rig.market.demographics(batch.id)


def test_people_are_not_listed_as_a_filters_choices(rig):
    people = {"filter_id": "custom_allowlist", "data_type": "ParticipantID", "choices": {"a" * 24: "a" * 24}}
    rig.intercept("GET /filters/", changed(results=[people]))
    assert [(each.id, each.choices) for each in rig.market.filters()] == [("custom_allowlist", {})]
