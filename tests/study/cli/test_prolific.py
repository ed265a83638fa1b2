"""What only some marketplaces can do, as a researcher types it: `filters`, `message` and the findings of `check`."""

from crowdtrial.hits.standins.wire import Lost, Reply
from crowdtrial.study.recruitment.check import Level, check_study
from crowdtrial.study.recruitment.launch import launch
from tests.support.commands import command, command_json


def found(world, topic):
    return next((each.level, each.text) for each in check_study(world.market) if each.topic == topic)


def test_check_shows_the_real_fee_and_audience(make_live_world):
    world = make_live_world("prolific")
    assert found(world, "audience") == (Level.OK, "10,000 people pass the filters.")
    level, text = found(world, "fee")
    assert level is Level.OK and "adds $1.60 (40.0%) in fees and tax to $4.00" in text
    world.served.terms.fee_percent = 42.8
    world.edit("recruitment.prolific.filters", {name: ["0"] for name in "abc"})
    level, text = found(world, "fee")
    assert level is Level.PROBLEM and "$2.08 (52.0%)" in text and "allows for $1.64" in text
    assert found(world, "audience")[1].startswith("Fewer than 25 people")
    world.served.hook = lambda call, deliver: Reply(404) if "eligibility" in call.name else deliver()
    assert found(world, "audience")[0] is Level.NOTE


def test_signed_links_cannot_be_asked_of_a_study_that_was_published_without(make_world):
    world = make_world("prolific", recruitment={"prolific": {"workspace": "d" * 24}})
    launch(world.market)
    world.edit("recruitment.prolific.signed_links", True)
    assert found(world, "links")[0] is Level.PROBLEM


def test_filters_are_listed_and_searched(make_world):
    folder = make_world("prolific").folder
    listed = command("filters", folder)
    assert "a range from 18 to 100" in listed.stdout and "3 choices" in listed.stdout and "made-up" in listed.stderr
    assert '"2"  Thai' in command("filters", folder, "--search", "LANGUAGES").stdout
    (only,) = command_json("filters", folder, "--search", "germ")["filters"]
    assert (only["id"], only["choices"]) == ("rehearsal-languages", {"1": "German"})
    assert "No filter" in command("filters", folder, "--search", "zebra").stdout


def test_a_message_is_confirmed_sent_once_and_names_no_worker(make_live_world):
    world, printed = make_live_world("prolific"), []
    launch(world.market)
    _, visitor = world.work(1), world.work(2)

    def send(who, text, answer="y\n"):
        result = command("message", world.folder, who, text, "--live", answer=answer)
        printed.append(result.output + str(result.exception))
        return printed[-1]

    def lose_the_reply(call, deliver):
        reply = deliver()
        if call.writes:
            raise Lost
        return reply

    assert "nothing was done" in send(visitor.name, "Hello", "n\n")
    assert "needs some text" in send(visitor.name, " ")
    assert "No participant" in send(visitor.worker, "Hello")
    assert f"Sent to {visitor.name}" in send(visitor.name, "Thank you, señor")
    world.served.hook = lose_the_reply
    assert "may have been sent" in send(visitor.name, "Again")
    sent = [(each.participant, each.text) for each in world.standin.messages()]
    assert sent == [(visitor.worker, "Thank you, señor"), (visitor.worker, "Again")]
    assert visitor.worker not in "".join(printed)


def test_another_marketplace_says_what_it_cannot_do(make_world):
    folder = make_world("link").folder
    assert "no filters" in str(command("filters", folder).exception)
    assert "cannot send" in str(command("message", folder, "p0001", "Hello").exception)
