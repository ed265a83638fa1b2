import pytest

from crowdtrial.files.emails import blot_out_emails, mask_emails
from tests.support.labelling import EVERYTHING, Labeller, documents, write_labelling
from tests.support.site import open_site


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("From: jo.b+x@mail.lab.example (Jo).", "From: [e-mail address] (Jo)."),
        ("Ask josé@lab.example.", "Ask [e-mail address]."),
        ("uunet!koontz@phobos wrote", "[e-mail address] wrote"),
        ("请联系li@lab.example了解", "请联系[e-mail address]了解"),
        *((text, text) for text in ("pass@k and P@10", ".@someone RT@other hi @you", "3@4.50", "回复@小明同学")),
    ],
)
def test_addresses_are_hidden_and_nothing_else(text, masked):
    assert mask_emails(text) == masked
    assert len(blot_out_emails(text)) == len(text)
    assert (blot_out_emails(text) == text) == (masked == text)


@pytest.mark.parametrize(("task", "address"), [({}, "••@•••••••••••"), ({"mask_emails": False}, "jo@lab.example")])
def test_a_labeller_sees_no_address_and_highlights_stay_in_place(tmp_path, task, address):
    changes = {"text": "jo@lab.example says so", "why": "see jo@lab.example", "spans": '[[15, 19, "neg-key"]]'}
    rows = [row | changes | {"text": f"{changes['text']} {row['id']}"} for row in documents()]
    with open_site(write_labelling(tmp_path, {"suggestions": "before", **EVERYTHING}, rows, task=task)) as site:
        wire = Labeller(site.started()).wire
    assert ("jo@lab.example" in wire) == (address == "jo@lab.example")
    assert address.encode("unicode_escape").decode() + ' "' in wire
    assert '"text": "says"' in wire
