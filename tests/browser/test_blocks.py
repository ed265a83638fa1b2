"""The crossover preset, from consent to the code."""

from playwright.sync_api import expect

from devtools.studies import write_study
from tests.support.clicking import label, press, run_out_the_clock, saved, serious_findings, submit
from tests.support.servers import served
from tests.support.site import exported


def label_one(page):
    saved(page)
    label(page, 0, topic := "Music" if page.get_by_role("button", name="Music").count() else "Billing")
    submit(page)
    return topic.lower()


def rate(page, answer):
    page.get_by_label(answer, exact=True).check()
    page.locator("button.primary").click()


def test_two_blocks_with_a_rating_a_pause_and_reloads_between_them(tmp_path, page):
    with served(write_study(tmp_path, "crossover", design={"pause_seconds": 60})) as site:
        page.goto(f"{site.url}/join")
        press(page, "I agree to take part")
        expect(page.get_by_role("heading", name="Part 1 of 2")).to_be_visible()
        press(page, "Start the task")
        topics = [label_one(page)]
        run_out_the_clock(page, site)
        expect(page.get_by_text("How easy was it")).to_be_visible()
        page.reload()
        rate(page, "Hard")

        expect(page.get_by_role("heading", name="Part 2 of 2")).to_be_visible()
        expect(page.get_by_role("button", name="Start the task")).to_be_hidden()
        assert serious_findings(page) == []
        site.ahead += int(page.locator("#pause").inner_text()) - 2
        page.reload()
        press(page, "Start the task")
        saved(page)
        page.reload()
        expect(page.locator("#timer")).to_contain_text("1:")
        topics.append(label_one(page))
        run_out_the_clock(page, site)
        rate(page, "Very easy")
        expect(page.locator("#code")).not_to_be_empty()
        tables = exported(site.workspace, site.clock())

    trials = tables["trials"]
    assert (set(trials.condition), set(trials.status)) == ({"texts", "words"}, {"complete"})
    assert trials.corpus.tolist() == [{"music": "notes", "billing": "messages"}[topic] for topic in topics]
    assert tables["actions"][["block", "label"]].values.tolist() == [[1, topics[0]], [2, topics[1]]]
    assert tables["answers"][["block", "answer"]].values.tolist() == [[1, 2], [2, 5]]
