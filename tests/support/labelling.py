"""A small labelling study whose hidden values are easy to search for, and a person who works through it."""

import csv
import json

import tomlkit

from crowdtrial.study.simulation.browser import trial_data
from devtools.studies import write_study

CLASSES = {"pos-key": "Good", "neg-key": "Bad"}
MODEL = {
    "suggestion_column": "model",
    "confidence_column": "sure",
    "explanation_column": "why",
    "highlights_column": "spans",
}
EVERYTHING = {"show_confidence": True, "show_explanation": True, "highlights": True}
ATTENTION = [{"text": "Please choose Bad.", "answer": "Bad", "explanation": "because it asks"}]
QUESTIONS = [
    {
        "name": "item",
        "when": "after_each_item",
        "questions": [
            {"name": "hard", "type": "likert", "question": "How hard was it?", "options": ["Easy", "So-so", "Hard"]},
            {"name": "note", "type": "text", "question": "Any remark?", "required": False},
        ],
    }
]


def documents(count=4):
    """Even ones are good. The model says so of all, so it is wrong on the odd ones."""
    return [
        {
            "id": f"secret{number}",
            "text": f"Text {number} is <b>{'fine' if number % 2 == 0 else 'poor'}</b>.",
            "label": "neg-key" if number % 2 else "pos-key",
            "model": "pos-key",
            "sure": "0.73",
            "why": f"because <i>{number}</i>",
            "spans": json.dumps([[0, 4, "neg-key"]]),
        }
        for number in range(count)
    ]


def write_labelling(folder, condition=None, rows=None, *, task=None, corpus=None, **changes):
    """One condition, `only`, unless `conditions` are given. The items come in the order of `rows`."""
    write_study(folder, "assisted", **({"conditions": [{"name": "only", **(condition or {})}]} | changes))
    settings = tomlkit.parse((folder / "study.toml").read_text(encoding="utf-8")).unwrap()
    own = {"kind": "labelling", "typical_minutes": 2, "order": "fixed", **MODEL, **(task or {})}
    source = {"path": "corpus.csv", "classes": CLASSES, **(corpus or {})}
    settings["task"], settings["corpus"] = ({k: v for k, v in t.items() if v is not None} for t in (own, source))
    settings["pages"]["survey"] = []
    (folder / "study.toml").write_text(tomlkit.dumps(settings), encoding="utf-8")
    rows = documents() if rows is None else rows
    with (folder / "corpus.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return folder


def text_of(nodes):
    """Returns what can be read in fields, or in their nodes."""
    return "".join(node.get("text", "") + text_of(node.get("nodes") or node.get("children") or ()) for node in nodes)


class Labeller:
    """A visitor whose trial has started. `wire` is all that the server has sent them since.

    For short, `shown` has the `text` of its fields, and `choice` can stand for an answer to the label.
    """

    @property
    def shown(self):
        return self.reply["shown"] | {"text": text_of(self.reply["shown"]["fields"])}

    def __init__(self, visitor):
        self.visitor, self.wire = visitor, visitor.page.text
        data = trial_data(visitor.page)
        self.block, self.steps, self.reply = data["block"], data["page"]["steps"], data["reply"]

    def action(self, name, **data):
        if name in ("label", "revise") and "choice" in data:
            data["answers"] = {"label": [str(data.pop("choice"))]}
        place = {"round": self.shown["round"], "step": self.reply["state"]["step"]}
        return self.visitor.action(name, **(place | data)) | {"block": self.block}

    def send(self, *actions, **body):
        reply = self.visitor.send(*actions, block=self.block, rounds=self.reply["rounds"], **body)
        self.wire += json.dumps(reply)
        self.reply = self.reply | reply
        return reply

    def do(self, name, **data):
        assert not self.send(self.action(name, **data))["refused"]
        return self

    def refusal(self, name, **data):
        [reason] = self.send(self.action(name, **data))["refused"].values()
        return reason

    def finish(self, choose=lambda text: int("fine" not in text)):
        """Returns the texts that they met. By default every answer is right."""
        texts = {}
        while not self.reply["ended"]:
            texts[self.shown["position"]] = text = self.shown["text"]
            name = self.steps[self.reply["state"]["step"]]
            self.do(name, choice=0 if name == "rate" else choose(text), answers={"hard": ["2"]})
        return list(texts.values())
